//! Records a run whose budget is too small, asks why a texture is blurry, and tries a larger budget on the trace.

use texpool::{Config, Detail, Format, Heap, Pool, Reason, Scenario, Trace};
use texpool_testkit::{Fixture, Folder};

fn main() -> Result<(), texpool::Error> {
    let folder = Folder::new();
    let trace = folder.path().join("run.trace");
    let mut pool = Pool::new(Heap::new(1 << 20)?, Config::with_budget(1 << 20))?;
    let body = pool.load(folder.write("body.dds", &Fixture::new(1, 1024, 1024, Format::Bc3).dds()))?;

    pool.record(&trace)?; // at any time, on any back end
    for _frame in 0..100 {
        pool.select(body, Detail::Full);
        pool.next_frame()?;
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    pool.stop_recording()?; // optional: reports a full disk. Dropping the pool stops it too

    assert!(pool.wait(body, Detail::Full).is_err());
    println!("{}", pool.explain(body).unwrap());
    assert!(matches!(pool.reason(body), Some(Reason::Budget { .. })));

    let outcome = Trace::open(&trace)?.replay(&Scenario::with_budget(2 << 20))?;
    assert!(outcome.satisfied > 0.5);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
