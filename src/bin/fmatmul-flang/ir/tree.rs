//! The operations of one function: how they nest, and which values they define and use.

use super::Result;
use super::syntax::{self, Signature};
use std::collections::HashMap;
use std::ops::Range;

/// An index into a [`Body`]'s operations, which are in textual order.
pub type OpId = usize;

pub struct Op<'a> {
    pub name: &'a str,
    /// Without the `:count` of an operation with several results.
    pub result: Option<&'a str>,
    pub operands: Vec<&'a str>,
    /// The index of its first line.
    pub line: usize,
    pub last_line: usize,
    /// Those of its first block.
    pub arguments: Vec<&'a str>,
    pub parent: Option<OpId>,
    /// The index of the line that opens its block.
    pub block: usize,
    /// What follows the operands on the first line.
    head: &'a str,
    /// What follows the last region; the same as `head` without regions.
    tail: &'a str,
}

impl<'a> Op<'a> {
    fn parse(text: &'a str, line: usize, parent: Option<OpId>, block: usize) -> Option<Self> {
        let (result, rest) = if text.starts_with('%') {
            let (results, rest) = text.split_once(" = ")?;
            (results.split(':').next(), rest)
        } else {
            (None, text)
        };
        let (name, rest) = syntax::take_group(rest, '"')?;
        let (operands, head) = syntax::take_group(rest, '(')?;
        Some(Self {
            name,
            result,
            operands: syntax::list(operands),
            line,
            last_line: line,
            arguments: Vec::new(),
            parent,
            block,
            head,
            tail: head,
        })
    }

    pub fn signature(&self) -> Result<Signature<'a>> {
        let signature = Signature::parse(self.tail)?;
        if signature.operands.len() == self.operands.len() {
            return Ok(signature);
        }
        Err(format!("{} has operands without types", self.name))
    }

    /// Everything but the types and the location. Equal for two operations that do the same.
    pub fn attributes(&self) -> &'a str {
        syntax::split_outside(self.head, " : ").map_or(self.head, |(attributes, _)| attributes)
    }

    /// The value of an integer constant.
    pub fn integer(&self) -> Option<i64> {
        let value = self.attribute("value")?.split(' ').next()?;
        value.parse().ok().filter(|_| self.name == "arith.constant")
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        syntax::attribute(self.head, name).or_else(|| syntax::attribute(self.tail, name))
    }
}

/// How a line changes the nesting. A string cannot imitate these: it never starts or ends a line.
fn opens_region(line: &str) -> bool {
    line.ends_with("({")
}

fn after_regions(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix("})")
}

fn block_arguments(label: &str) -> Option<Vec<&str>> {
    let (declarations, _) = syntax::take_group(&label[label.find('(')?..], '(')?;
    let declarations = syntax::list(declarations).into_iter();
    declarations.map(|text| text.split(':').next()).collect()
}

/// Splits a module into its first line, each operation in it, and the rest.
pub fn top_level_items<'a>(lines: &'a [&'a str]) -> Result<Vec<&'a [&'a str]>> {
    let is_module = |line: &&str| line.starts_with("\"builtin.module\"()") && opens_region(line);
    if !lines.first().is_some_and(is_module) {
        return Err("flang's IR is not a module in generic form".into());
    }
    let mut items = Vec::new();
    let (mut start, mut depth) = (0, 0);
    for (index, line) in lines.iter().enumerate() {
        depth += usize::from(opens_region(line));
        depth -= usize::from(after_regions(line).is_some());
        match depth {
            0 => {
                items.push(&lines[start..]);
                return Ok(items);
            }
            1 => {
                items.push(&lines[start..=index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    Err("flang's IR ends early".into())
}

/// One top-level operation, usually a function, and all that it holds.
pub struct Body<'a> {
    pub ops: Vec<Op<'a>>,
    definitions: HashMap<&'a str, OpId>,
    users: HashMap<&'a str, Vec<OpId>>,
}

impl<'a> Body<'a> {
    pub fn parse(lines: &[&'a str]) -> Result<Self> {
        let mut body = Self {
            ops: Vec::new(),
            definitions: HashMap::new(),
            users: HashMap::new(),
        };
        let (mut parent, mut block) = (None::<OpId>, 0);
        for (index, line) in lines.iter().enumerate() {
            let text = line.trim_start();
            let unknown = || format!("unknown syntax in flang's IR: {text:.80}");
            if text == "}, {" || text.starts_with('^') {
                block = index;
                let holder = &mut body.ops[parent.ok_or_else(unknown)?];
                if holder.line + 1 == index {
                    holder.arguments = block_arguments(text).unwrap_or_default();
                }
            } else if let Some(tail) = after_regions(text) {
                let closed = &mut body.ops[parent.ok_or_else(unknown)?];
                (closed.tail, closed.last_line) = (tail, index);
                (parent, block) = (closed.parent, closed.block);
            } else {
                let id = body.add(Op::parse(text, index, parent, block).ok_or_else(unknown)?)?;
                if opens_region(text) {
                    (parent, block) = (Some(id), index);
                }
            }
        }
        Ok(body)
    }

    fn add(&mut self, op: Op<'a>) -> Result<OpId> {
        let id = self.ops.len();
        for operand in &op.operands {
            self.users.entry(base_name(operand)).or_default().push(id);
        }
        // The generic form never reuses a name, which spares us scopes.
        if let Some(name) = op.result
            && self.definitions.insert(name, id).is_some()
        {
            return Err(format!("flang's IR defines {name} twice"));
        }
        self.ops.push(op);
        Ok(id)
    }

    /// `None` for a block's argument.
    pub fn definition(&self, value: &str) -> Option<OpId> {
        self.definitions.get(base_name(value)).copied()
    }

    /// The operation that defines `value`, if it has this name.
    pub fn made_by(&self, value: &str, name: &str) -> Option<&Op<'a>> {
        Some(&self.ops[self.definition(value)?]).filter(|op| op.name == name)
    }

    /// The operations in the regions of `id`, at any depth.
    pub fn descendants(&self, id: OpId) -> Range<OpId> {
        let last_line = self.ops[id].last_line;
        id + 1..self.ops.partition_point(|op| op.line <= last_line)
    }

    pub fn children(&self, id: OpId) -> impl Iterator<Item = OpId> {
        let is_child = move |&inner: &OpId| self.ops[inner].parent == Some(id);
        self.descendants(id).filter(is_child)
    }

    pub fn users(&self, id: OpId) -> &[OpId] {
        let users = self.ops[id].result.and_then(|name| self.users.get(name));
        users.map_or(&[], Vec::as_slice)
    }

    pub fn ancestors(&self, id: OpId) -> impl Iterator<Item = &Op<'a>> {
        std::iter::successors(self.ops[id].parent, |&outer| self.ops[outer].parent)
            .map(|outer| &self.ops[outer])
    }
}

/// `%7` for `%7#1`.
fn base_name(value: &str) -> &str {
    value.split('#').next().unwrap_or(value)
}
