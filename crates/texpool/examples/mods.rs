//! A script replaces a car's textures, gives them a shader, and is stopped.

use texpool::{Config, Detail, Format, Heap, Pool, RuleOptions};
use texpool_testkit::{Fixture, Folder, txd_of};

const CHROME: u64 = 7;

fn main() -> Result<(), texpool::Error> {
    let folder = Folder::new();
    let write =
        |file, side| folder.write(file, &txd_of(&[("body", Fixture::new(side, side, side, Format::Bc1))]));
    let (car_path, skin_path) = (write("infernus.txd", 128), write("skin.txd", 512));
    let mut pool = Pool::new(Heap::new(64 << 20)?, Config::default())?;

    let car = pool.open(car_path)?;
    let body = pool.find(car, "BODY").expect("the car has one");

    let owner = pool.new_owner();
    let script = pool.owned_by(owner);
    script.replace(car, script.open(skin_path)?)?;
    script.include(script.add_rule(CHROME, RuleOptions::default())?, "bod*", None)?;
    pool.wait(body, Detail::Full)?;
    assert_eq!(pool.view(body).shape().width, 512);
    assert_eq!(pool.matches(body, None, 0).base, Some(CHROME));

    pool.release_owner(owner); // the same handle shows the car's own texture again
    pool.wait(body, Detail::Full)?;
    assert_eq!(pool.view(body).shape().width, 128);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
