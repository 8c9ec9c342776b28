use anyhow::Result;

use crate::probe::Figures;
use crate::table::Table;

pub fn run(_: &mut Table) -> Result<()> {
    Ok(())
}

pub fn probe(_: &[&str]) -> Result<Figures> {
    Ok(Figures::default())
}
