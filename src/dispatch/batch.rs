//! Running a batch.

use super::run::Request;
use super::site::Site;
use crate::update::Batch;

/// Runs a batch under the process's settings. No result may overlap an operand.
pub fn execute_batch(batch: &Batch, site: Site) {
    for index in 0..if batch.is_empty() { 0 } else { batch.count } {
        super::execute(&Request::new(batch.member(index), site));
    }
}
