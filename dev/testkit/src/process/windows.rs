#![expect(unsafe_code, reason = "the calls are foreign")]

use windows::Win32::Foundation::{CloseHandle, GetHandleInformation, HANDLE};
use windows::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32, Process32Next, TH32CS_SNAPPROCESS,
};
use windows::Win32::System::Memory::{MEM_FREE, MEMORY_BASIC_INFORMATION, VirtualQuery};

/// All that it has mapped or reserved.
pub fn address_space_bytes() -> u64 {
    let (mut address, mut used, mut region) = (0, 0, MEMORY_BASIC_INFORMATION::default());
    // SAFETY: the address is only asked about, and the other pointer is to a live struct of that size.
    while unsafe { VirtualQuery(Some(address as _), &mut region, size_of_val(&region)) } > 0 {
        used += if region.State == MEM_FREE { 0 } else { region.RegionSize };
        address += region.RegionSize;
    }
    used as u64
}

/// Its threads.
pub fn thread_count() -> u64 {
    let mut entry = PROCESSENTRY32 { dwSize: size_of::<PROCESSENTRY32>() as u32, ..Default::default() };
    // SAFETY: the entry gives its size, and the snapshot is closed after its last use.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0).expect("the system tells");
        while entry.th32ProcessID != std::process::id() {
            Process32Next(snapshot, &mut entry).expect("this process is listed");
        }
        _ = CloseHandle(snapshot);
    }
    entry.cntThreads.into()
}

/// Its handles of every kind, up to 1,024. Wine has no call that counts them, so each number is tried.
pub fn file_count() -> u64 {
    // SAFETY: a number that is no handle gives an error.
    let is_open = |number: &usize| unsafe { GetHandleInformation(HANDLE((number * 4) as _), &mut 0) }.is_ok();
    (1..=1024).filter(is_open).count() as u64
}
