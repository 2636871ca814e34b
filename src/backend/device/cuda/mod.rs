//! NVIDIA cards, through the CUDA driver and cuBLAS, which are opened at run time.
//!
//! [`api`] binds the functions, [`card`] finds the card, [`owned`] and [`gemm`] wrap its resources,
//! [`session`] keeps those from one product to the next, and [`workspace`] puts them to work.

mod api;
mod card;
mod gemm;
mod owned;
mod session;
mod workspace;

use super::cost::Speed;
use super::interface::{Device, DeviceResult, DeviceWorkspace, WorkspaceNeeds};
use crate::element::Kind;
use crate::host::pool::without_signals;
use crate::host::settings::Settings;
use card::Card;
use session::Session;
use std::fmt;

/// Fails if there is no driver. Unlike [`find`], it is quick and starts nothing.
pub fn check_driver() -> DeviceResult<()> {
    card::open_driver().map(drop)
}

/// The first card that `CUDA_VISIBLE_DEVICES` leaves visible.
pub fn find(_: &Settings) -> DeviceResult<Box<dyn Device>> {
    Ok(Box::new(CudaDevice {
        card: without_signals(Card::find)?,
        session: None,
    }))
}

struct CudaDevice {
    card: Card,
    session: Option<Session>,
}

impl Device for CudaDevice {
    fn library(&self) -> &'static str {
        "cublas"
    }

    fn memory(&self) -> usize {
        self.card.memory
    }

    fn speed(&self) -> Speed {
        self.card.speed
    }

    fn multiplies(&self, kind: Kind) -> bool {
        kind != Kind::Real3 || self.card.has_bfloat16
    }

    fn with_workspace(
        &mut self,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()> {
        let session = match self.session.take().filter(|session| !session.was_reset()) {
            Some(session) => session,
            None => without_signals(|| Session::start(&self.card))?,
        };
        let session = self.session.insert(session);
        session.with_workspace(&self.card, needs, work)
    }
}

impl fmt::Display for CudaDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.card.fmt(f)
    }
}
