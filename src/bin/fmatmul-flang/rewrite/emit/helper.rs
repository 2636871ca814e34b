//! Moves code into a function of the module's own. Statements that need the same code share one.
//!
//! Its descriptors are off the caller's stack frame, even if LLVM inlines it: that marks their life.

use super::builder::{Builder, Typed, lists};

#[derive(Default)]
pub struct Helper {
    arguments: Vec<Typed>,
    /// LLVM's attributes for the function, each in quotes.
    attributes: &'static str,
}

impl Helper {
    /// One that LLVM does not inline, so that the caller's other paths need not save registers for it.
    pub fn apart() -> Self {
        Self {
            attributes: r#""noinline""#,
            ..Self::default()
        }
    }

    /// The same, for code that only copies words. In vectors, they would wait for the stores that wrote them.
    pub fn without_vectors() -> Self {
        Self {
            attributes: r#""noinline", "noimplicitfloat""#,
            ..Self::default()
        }
    }

    /// The same, for code that almost never runs.
    pub fn cold() -> Self {
        Self {
            attributes: r#""noinline", "cold""#,
            ..Self::default()
        }
    }

    /// The name that a value of the caller has in the helper.
    pub fn carry(&mut self, value: &str, ty: &str) -> String {
        self.arguments.push(Typed::new(value, ty));
        parameter(self.arguments.len() - 1)
    }

    pub fn carry_indices(&mut self, values: &[String]) -> Vec<String> {
        values.iter().map(|x| self.carry(x, "index")).collect()
    }

    pub fn call<'a>(self, code: &mut Builder<'_, 'a>, body: impl FnOnce(&mut Builder<'_, 'a>)) {
        self.define_and_call(code, None, |code| {
            body(code);
            code.effect("return");
        });
    }

    /// `body` ends with its own terminator.
    pub fn define_and_call<'a>(
        mut self,
        code: &mut Builder<'_, 'a>,
        result: Option<&str>,
        body: impl FnOnce(&mut Builder<'_, 'a>),
    ) -> String {
        let place = code.file_and_line();
        let place = place.map(|x| Typed::new(self.carry(&x.value, &x.ty), x.ty));

        // Equal code must be equal text.
        let names = std::mem::take(&mut code.symbols.names);
        let mut inner = code.for_helper(place);
        let parameters = self.arguments.iter().enumerate();
        let parameters =
            parameters.map(|(i, x)| format!("{}: {} loc(unknown)", parameter(i), x.ty));
        let result_list = format!("({})", result.unwrap_or_default());
        inner.open(format_args!(
            "({}) -> {result_list} attributes {{llvm.linkage = #llvm.linkage<internal>, passthrough = [{}]}} {{",
            parameters.collect::<Vec<_>>().join(", "),
            self.attributes
        ));
        body(&mut inner);
        inner.effect("}");
        let text = inner.finish();
        code.symbols.names = names;

        let (symbol, (values, types)) = (code.symbols.helper(text), lists(&self.arguments));
        let call = format!("fir.call {symbol}({values}) : ({types}) -> {result_list}");
        code.perform(call, result)
    }
}

fn parameter(index: usize) -> String {
    format!("%carried{index}")
}
