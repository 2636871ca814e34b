//! Decides the fate of each product in one procedure.

use super::edits::Edits;
use super::emit::{Builder, Placement, Symbols, extents, require_extents};
use super::explain::{Fate, note};
use super::lower;
use super::model::{Compiler, limits};
use super::read::{
    Obstacle, Site, Statement, Tie, ends_of_life, is_device_procedure, is_in_device_region, ties,
};
use crate::ir::{Body, Location, OpId, Result};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// So many products have their code for small extents in the procedure itself. A complex one takes
/// four times as long to compile as flang's own loops, and a helper adds about 2 ns.
const MAX_IN_PROCEDURE: usize = 4;

pub struct Procedure<'p, 'a> {
    body: &'p Body<'a>,
    compiler: Compiler,
    symbols: &'p mut Symbols<'a>,
    edits: &'p mut Edits<'a>,
    notes: BTreeMap<OpId, String>,
    /// Operations to move, and where to.
    moves: Vec<(OpId, OpId)>,
}

impl<'p, 'a> Procedure<'p, 'a> {
    /// Gives a note on each product.
    pub fn rewrite(
        body: &'p Body<'a>,
        compiler: Compiler,
        symbols: &'p mut Symbols<'a>,
        edits: &'p mut Edits<'a>,
    ) -> Result<Vec<String>> {
        let mut procedure = Self {
            body,
            compiler,
            symbols,
            edits,
            notes: BTreeMap::new(),
            moves: Vec::new(),
        };
        let sites = procedure.sites_to_replace()?;
        let hottest = procedure.hottest(&sites);
        for site in &sites {
            if procedure.notes.contains_key(&site.id) {
                continue;
            }
            let placement = match hottest.contains(&site.id) {
                true => Placement::InProcedure,
                false => Placement::Shared,
            };
            match Statement::around(body, site, &sites, compiler) {
                Ok(statement) => procedure.fuse(&statement, site.location, placement),
                Err(obstacle) => procedure.use_temporary(site, obstacle, placement),
            }
        }
        for (op, successor) in procedure.moves {
            procedure
                .edits
                .move_before(&body.ops[op], &body.ops[successor]);
        }
        Ok(procedure.notes.into_values().collect())
    }

    /// The others are left to flang.
    fn sites_to_replace(&mut self) -> Result<Vec<Site<'a>>> {
        let (body, mut sites) = (self.body, Vec::new());
        let is_for_device = is_device_procedure(body);
        for id in (0..body.ops.len()).filter(|&id| body.ops[id].name.starts_with("hlfir.matmul")) {
            if is_for_device || is_in_device_region(body, id) {
                self.explain(id, body.ops[id].signature()?.location, &Fate::OnDevice);
                continue;
            }
            let site = Site::read(body, id)?;
            if limits::is_left_to_flang(&site.geometry(), self.compiler) {
                self.check_ties(&site);
                self.explain(id, site.location, &Fate::ExpandedByFlang);
            } else {
                sites.push(site);
            }
        }
        Ok(sites)
    }

    /// Of the products that may be small, those in the deepest loops.
    fn hottest(&self, sites: &[Site]) -> Vec<OpId> {
        let small = sites
            .iter()
            .filter(|site| limits::can_be_small(&site.geometry()));
        let mut ids: Vec<_> = small.map(|site| site.id).collect();
        let depth = |&id: &OpId| {
            self.body
                .ancestors(id)
                .filter(|op| op.name.contains("loop"))
                .count()
        };
        ids.sort_by_key(|id| Reverse(depth(id)));
        ids.truncate(MAX_IN_PROCEDURE);
        ids
    }

    fn fuse(
        &mut self,
        statement: &Statement<'_, 'a>,
        location: Location<'a>,
        placement: Placement,
    ) {
        let line = self.body.ops[statement.assignment].line;
        let kernels = self.write(line, location, |code| {
            lower::assign(code, statement, placement)
        });
        self.remove(statement.ops.iter().copied().chain([statement.assignment]));
        for ((site, _), kernel) in statement.products.iter().zip(kernels) {
            let geometry = site.geometry().with_result(&statement.target.entity.array);
            self.explain(
                site.id,
                site.location,
                &Fate::Fused(statement, geometry, kernel),
            );
        }
    }

    fn use_temporary(&mut self, site: &Site<'a>, obstacle: Obstacle, placement: Placement) {
        let ends = ends_of_life(self.body, site.id);
        let (temporary, kernel) = self.write(self.body.ops[site.id].line, site.location, |code| {
            lower::evaluate(code, site, ends.is_some(), placement)
        });
        for end in ends.into_iter().flatten() {
            let line = self.body.ops[end].line + 1;
            self.write(line, site.location, |code| temporary.release(code));
        }
        self.remove(site.peeled().chain([site.id]));
        self.check_ties(site);
        self.explain(
            site.id,
            site.location,
            &Fate::InTemporary(obstacle, site.geometry(), kernel),
        );
    }

    /// flang checks only the extents that are constants.
    fn check_ties(&mut self, site: &Site<'a>) {
        let is_open = |tie: &Tie| {
            let shapes = [&tie.array.array, &site.result.array];
            shapes.iter().any(|array| array.size().is_none())
        };
        for tie in ties(self.body, site.id).into_iter().filter(is_open) {
            self.write(self.body.ops[tie.user].line, site.location, |code| {
                let (mut found, wanted) = (extents(code, &tie.array), extents(code, &site.result));
                if tie.is_transposed {
                    found.reverse();
                }
                require_extents(code, &found, &wanted, tie.is_result);
            });
            self.moves.extend(tie.neighbour.map(|op| (op, tie.user)));
        }
    }

    fn write<T>(
        &mut self,
        line: usize,
        location: Location<'a>,
        content: impl FnOnce(&mut Builder<'_, 'a>) -> T,
    ) -> T {
        let mut code = Builder::new(self.symbols, self.compiler, location);
        let outcome = content(&mut code);
        self.edits.insert(line, &code.finish());
        outcome
    }

    fn remove(&mut self, ops: impl Iterator<Item = OpId>) {
        for id in ops {
            self.edits.remove(&self.body.ops[id]);
        }
    }

    fn explain(&mut self, id: OpId, location: Location, fate: &Fate) {
        self.notes.insert(id, note(location, fate, self.compiler));
    }
}
