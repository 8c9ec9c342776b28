//! Streams one file: `cargo run -p texpool-wgpu --example stream -- brick.png`

use texpool::{Config, Detail, Pool};
use texpool_wgpu::Wgpu;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a texture file")?;
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;

    let descriptor = Wgpu::device_descriptor(&adapter, 256 << 20);
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let mut pool = Pool::new(Wgpu::new(&device, &queue), Config::with_budget(256 << 20))?;
    let brick = pool.load(path)?; // reads a header, returns at once
    for _frame in 0..30 {
        let view = pool.select(brick, Detail::Pixels(300.0)); // always something valid to bind
        draw(view);
        pool.next_frame()?; // uploads and swaps happen here, between frames
    }
    Ok(())
}

fn draw(view: &wgpu::TextureView) {
    println!("drawing with {}x{}", view.texture().width(), view.texture().height());
    std::thread::sleep(std::time::Duration::from_millis(16));
}
