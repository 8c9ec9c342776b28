//! Streams textures out of a host's own archive: `cargo run -p texpool --example zip -- pack.zip`

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use texpool::{Config, Detail, Heap, LoadOptions, Pool, Source};
use zip::ZipArchive;

/// One file in the archive.
struct Entry {
    archive: Arc<Mutex<ZipArchive<File>>>,
    index: usize,
    size: u64,
}

impl Source for Entry {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut archive = self.archive.lock().map_err(|_| io::Error::other("another read panicked"))?;
        if let Ok(mut stored) = archive.by_index_seek(self.index) {
            io::Seek::seek(&mut stored, io::SeekFrom::Start(offset))?;
            return stored.read_exact(buffer);
        }
        // A deflated entry can only be read from its start, so large textures are better stored.
        let mut deflated = archive.by_index(self.index)?;
        io::copy(&mut deflated.by_ref().take(offset), &mut io::sink())?;
        deflated.read_exact(buffer)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut archive = ZipArchive::new(File::open(std::env::args_os().nth(1).ok_or("name a zip file")?)?)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index(index)?;
        if file.is_file() {
            files.push((index, file.mangled_name()?, file.size()));
        }
    }
    let archive = Arc::new(Mutex::new(archive));

    let mut pool = Pool::new(Heap::new(256 << 20)?, Config::default())?;
    for (index, name, size) in files {
        let entry = Entry { archive: archive.clone(), index, size };
        match pool.open_from(&name.to_string_lossy(), entry, LoadOptions::default()) {
            Ok(dictionary) => {
                for handle in pool.textures(dictionary) {
                    pool.wait(handle, Detail::Full)?;
                    println!("{name:?}: {:?}", pool.view(handle).shape());
                }
            }
            Err(error) => eprintln!("{error}"),
        }
    }
    Ok(())
}
