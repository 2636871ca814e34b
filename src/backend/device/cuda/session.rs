//! All that we hold on the card, kept from one product to the next.

use super::card::Card;
use super::owned::PrimaryContext;
use super::workspace::CudaWorkspace;
use crate::backend::device::interface::{DeviceResult, DeviceWorkspace, WorkspaceNeeds};
use std::mem::ManuallyDrop;

pub struct Session {
    /// Made at first need, and dropped by hand, inside the context.
    workspace: ManuallyDrop<Option<CudaWorkspace>>,
    context: PrimaryContext,
}

impl Session {
    pub fn start(card: &Card) -> DeviceResult<Self> {
        Ok(Self {
            workspace: Default::default(),
            context: PrimaryContext::retain(card)?,
        })
    }

    pub fn was_reset(&self) -> bool {
        self.context.was_reset()
    }

    pub fn with_workspace(
        &mut self,
        card: &Card,
        needs: &WorkspaceNeeds,
        work: &mut dyn FnMut(&mut dyn DeviceWorkspace),
    ) -> DeviceResult<()> {
        self.context.enter(|| {
            let workspace = match &mut *self.workspace {
                Some(workspace) => workspace,
                none => none.insert(CudaWorkspace::new(card)?),
            };
            workspace.meet(needs)?;
            work(workspace);
            Ok(())
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let held = &mut *self.workspace;
        if !self.context.was_reset() {
            let _ = self.context.enter(|| {
                held.take()
                    .map_or(Ok(()), |mut workspace| workspace.finish())
            });
        } else if let Some(workspace) = held.take() {
            workspace.abandon();
        }
    }
}
