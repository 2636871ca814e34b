//! Plain loops up to their limit, and the library beyond it.

use super::allocate::BUFFER_BYTES;
use super::arithmetic::ElementOps;
use super::array::Array;
use super::builder::Builder;
use super::inline::Inline;
use super::library;
use super::stack::Slot;
use super::update::Update;
use crate::rewrite::model::limits;

/// The count may wrap.
pub fn is_within(code: &mut Builder, [m, k, n]: &[String; 3], limit: &str) -> String {
    let area = code.on_indices("muli", m, k);
    let work = code.on_indices("muli", &area, n);
    code.compare("ule", &work, limit)
}

pub fn limit_of_loops(code: &mut Builder, update: &Update) -> String {
    let [x, y] = &update.operands;
    let [x, y, result] = [x, y, &update.result].map(|array| array.is_dense(code, 1));
    let limits = [
        limits::max_inline_work,
        limits::max_strided_work,
        limits::max_work_for_strided_result,
    ];
    let [low, high, highest] = limits.map(|limit| code.index(limit(&update.geometry)));
    let has_dense_operands = code.all(&[x.clone(), y]);
    let by_operands = code.select(&has_dense_operands, [&low, &high], "index");
    let mut ways = vec![result];
    if !update.geometry.has_dots() {
        let [m, k, _] = update.extents(code);
        let [long, shallow] =
            [limits::LONG_COLUMN, limits::MAX_SHALLOW_DEPTH].map(|x| code.index(x));
        let conditions = [
            x,
            code.compare("sge", &m, &long),
            code.compare("sgt", &k, &shallow),
        ];
        ways.push(code.all(&conditions));
    }
    let suits_library = code.any(&ways);
    code.select(&suits_library, [&by_operands, &highest], "index")
}

pub fn loops_or_call<'a>(code: &mut Builder<'_, 'a>, update: &Update<'a>) {
    let Some(arithmetic) = update.arithmetic() else {
        return library::call(code, update);
    };
    let (extents, limit) = (
        update.extents(code),
        limits::max_work_for_strided_result(&update.geometry),
    );
    let own_limit = limit_of_loops(code, update);
    let mut conditions = vec![
        is_within(code, &extents, &own_limit),
        code.product_is_at_most(&extents, limit),
        update.has_extents(code, &extents),
    ];
    let room =
        limits::max_strided_work(&update.geometry).min(BUFFER_BYTES / update.element.bytes());
    if update.may_overlap && room < limit {
        let own = update.result.extents(code);
        conditions.push(code.product_is_at_most(&own, room));
    }
    let is_small = code.all(&conditions);
    code.branch(
        &is_small,
        |code| loops(code, update, &arithmetic, &extents, room),
        |code| library::call(code, update),
    );
}

/// A result that may overlap has no more elements than `room`.
fn loops(
    code: &mut Builder,
    update: &Update,
    arithmetic: &ElementOps,
    extents: &[String; 3],
    room: u64,
) {
    if !update.may_overlap {
        return Inline::new(update, arithmetic).loops(code, extents);
    }
    let ty = &update.result.ty;
    let slot = Slot::of_elements(code, ty.size().unwrap_or(room).clamp(1, room), ty.element);
    let buffer = Array::at(&slot.address, &slot.ty, ty, &update.result.extents(code));
    Inline::new(&update.redirected(buffer.clone()), arithmetic).loops(code, extents);
    Inline::new(update, arithmetic).copy_from(code, &buffer);
    slot.end(code);
}
