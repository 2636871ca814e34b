//! The ways to deal a tile's elements into vectors, and to store those vectors.

use super::cost;
use super::fetch::{Fetch, Lanes, is_run};
use super::problem::{COLUMNS, Point, Problem, ROWS};

/// The element in each lane. The length is a power of two, so some may come twice.
pub type Packet = Vec<Point>;

/// Lanes of a packet that are stored together.
#[derive(Clone)]
pub struct Piece {
    pub packet: usize,
    /// The first lane, and how many, in elements.
    pub first: usize,
    pub count: usize,
    pub addend: Option<Fetch>,
}

/// With lanes along `axis` first: line by line or right through, and with a ragged end in exact pieces or in one.
pub fn ways_to_deal(problem: &Problem, size: Point, axis: usize) -> Vec<Vec<Packet>> {
    let (across, width) = (ROWS + COLUMNS - axis, problem.width());
    let element = |position: usize| {
        let mut point = [0; 3];
        (point[axis], point[across]) = (position % size[axis], position / size[axis]);
        point
    };
    let all: Vec<_> = (0..size[axis] * size[across]).map(element).collect();
    let mut lengths = vec![size[axis]];
    if !size[axis].is_multiple_of(width) && size[axis] < 2 * width {
        lengths.push(all.len());
    }
    let mut ways = Vec::new();
    for length in lengths {
        for is_exact in [true, false] {
            let packets = all.chunks(length).flat_map(|x| deal(x, width, is_exact));
            let safe = |packet: Packet| {
                packet.repeat(problem.result.number.safe_width(packet.len()) / packet.len())
            };
            let way: Vec<_> = packets.map(safe).collect();
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
    }
    ways
}

fn deal(line: &[Point], width: usize, is_exact: bool) -> Vec<Packet> {
    let (mut packets, mut done) = (Vec::new(), 0);
    let last = |count: usize| &line[line.len() - count..];
    while done < line.len() {
        let left = line.len() - done;
        let (within, around) = (width.min(1 << left.ilog2()), left.next_power_of_two());
        if is_exact || left >= width || left == within {
            packets.push(line[done..done + within].to_vec());
            done += within;
            continue;
        }
        let rest = (left - within).next_power_of_two();
        packets.push(match around <= line.len() {
            true => last(around).to_vec(),
            false => [&line[..within], &last(rest).repeat(within / rest)].concat(),
        });
        break;
    }
    packets
}

/// The scalar lanes of these elements of a packet.
pub fn scalar_lanes(points: &[Point], parts: usize) -> Lanes {
    let both = |&point: &Point| (0..parts).map(move |part| (point, part));
    points.iter().flat_map(both).collect()
}

/// Stores every element, and gives the cost. Unless it `is_exact`, some may be stored twice.
pub fn pieces(problem: &Problem, packets: &[Packet], is_exact: bool) -> (Vec<Piece>, f32) {
    let (layout, number) = (&problem.result, problem.result.number);
    let (mut pieces, mut stored, mut total) = (Vec::new(), Vec::<Point>::new(), 0.0);
    for (index, packet) in packets.iter().enumerate() {
        for lane in 0..packet.len() {
            if stored.contains(&packet[lane]) {
                continue;
            }
            let first_of = |count: usize| if is_exact { lane } else { lane / count * count };
            let can_store = |&count: &usize| {
                let first = first_of(count);
                packet.get(first..first + count).is_some_and(|points| {
                    let lanes = scalar_lanes(points, number.parts).into_iter();
                    let spots: Vec<_> = lanes.map(|(at, part)| layout.spot(at, part)).collect();
                    is_run(&spots) && !(is_exact && points.iter().any(|x| stored.contains(x)))
                })
            };
            let counts = (0..=packet.len().ilog2()).rev().map(|power| 1 << power);
            let count = { counts }.find(can_store).unwrap_or(1);
            let first = first_of(count);
            let points = &packet[first..first + count];
            stored.extend(points);

            let lanes = scalar_lanes(points, number.parts).repeat(number.safe_width(count) / count);
            let addend = problem.addend.as_ref();
            let addend = addend.map(|layout| Fetch::in_pieces(lanes, layout, problem.vectors));
            total += cost::store(count * number.element_bytes())
                + f32::from(first > 0) * cost::ARITHMETIC
                + f32::from(problem.has_terms) * cost::ARITHMETIC
                + addend.as_ref().map_or(0.0, |fetch| fetch.cost);
            pieces.push(Piece {
                packet: index,
                first,
                count,
                addend,
            });
        }
    }
    (pieces, total)
}
