//! Numbers the positions of the core, so that a table is a plain array of bits.
//!
//! Nine ships are light (1 to 3) and nine are heavy (4 and 5). A position is its *block* (the
//! flagship's cell and the cells of the light ships), the order of the light ships along the cells,
//! and the order of the heavy ones. Of a block and its mirror image only one is stored: the one
//! with the flagship on the right or, if it is in the centre, with the lower mask on the left.

use std::sync::LazyLock;

use crate::admiral::grid::{self, CELLS, CORE_CELLS, Position};

pub(super) static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

/// The ships of one kind, in the order of their cells.
pub(super) type Order = [u8; 9];
const CENTRE: std::ops::Range<u8> = 8..11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub flagship: u8,
    /// One bit for each cell that holds a light ship.
    pub lights: u32,
}

impl Block {
    pub fn is_stored(self) -> bool {
        self.flagship >= CENTRE.end
            || (self.flagship >= CENTRE.start && self.lights & 0xFF <= self.lights >> 11)
    }

    /// Such a block holds the mirror images of its positions too.
    pub fn is_symmetric(self) -> bool {
        CENTRE.contains(&self.flagship) && self.lights & 0xFF == self.lights >> 11
    }

    /// The parity of its positions' depths, which is that of the flagship's row.
    pub fn parity(self) -> u8 {
        CELLS[usize::from(self.flagship)].0 % 2
    }

    /// The cells of the light ships, or of the heavy ones.
    pub fn cells(self, light: bool) -> impl Iterator<Item = usize> {
        let heavies = !(self.lights | 1 << self.flagship) & ((1 << CORE_CELLS) - 1);
        crate::platform::kernel::set_bits(if light { self.lights } else { heavies }.into())
    }

    pub fn position(self, light: &Order, heavy: &Order) -> Position {
        let ships = self.cells(true).zip(light).chain(self.cells(false).zip(heavy));
        Position {
            cells: ships.map(|(cell, &ship)| u64::from(ship) << (3 * cell)).sum(),
            flagship: self.flagship,
        }
    }
}

/// A position as three numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Coordinates {
    pub block: u32,
    pub light: u16,
    pub heavy: u16,
}

/// What four neighbouring cells add to a position's coordinates.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Part {
    lights: u8,
    /// The light ships as digits in base 3, and 3 to the power of their number.
    light: [u8; 2],
    /// The same for the heavy ships, in base 2.
    heavy: [u8; 2],
}

pub(super) struct Index {
    parts: Box<[Part; 4096]>,
    /// By the flagship's cell and the lights beyond the left half: the first such block.
    first_block: Vec<[u32; 2048]>,
    /// A left half's rank among those with as many lights.
    left_rank: [u8; 256],
    light_rank: Vec<u16>,
    heavy_rank: Vec<u16>,
    pub light_orders: Vec<Order>,
    pub heavy_orders: Vec<Order>,
    /// Every stored block in order, those of even parity first.
    pub blocks: Vec<Block>,
}

impl Index {
    fn new() -> Self {
        let mut parts = Box::new([Part::default(); 4096]);
        for (cells, part) in (0..).zip(parts.iter_mut()) {
            (part.light, part.heavy) = ([0, 1], [0, 1]);
            for cell in 0..4 {
                let append = |[value, scale]: [u8; 2], base: u8, digit: u8| {
                    [value * base + digit, scale * base]
                };
                match grid::ship(cells, cell) {
                    ship @ 1..=3 => {
                        (part.lights, part.light) =
                            (part.lights | 1 << cell, append(part.light, 3, ship - 1))
                    }
                    ship @ 4..=5 => part.heavy = append(part.heavy, 2, ship - 4),
                    _ => {}
                }
            }
        }

        let mut lefts = vec![Vec::new(); 10];
        let left_rank = std::array::from_fn(|left| {
            let alike = &mut lefts[left.count_ones() as usize];
            alike.push(left as u32);
            alike.len() as u8 - 1
        });
        let mut flagships: Vec<u8> = (CENTRE.start..CORE_CELLS as u8).collect();
        flagships.sort_by_key(|&flagship| Block { flagship, lights: 0 }.parity());
        let (mut first_block, mut blocks) = (vec![[0; 2048]; flagships.len()], Vec::new());
        for flagship in flagships {
            for rest in
                (0..2048u32).filter(|rest| rest.count_ones() <= 9 && rest << 8 & 1 << flagship == 0)
            {
                first_block[usize::from(flagship - CENTRE.start)][rest as usize] =
                    blocks.len() as u32;
                let lefts = lefts[9 - rest.count_ones() as usize].iter();
                blocks.extend(
                    lefts
                        .map(|left| Block { flagship, lights: rest << 8 | left })
                        .filter(|block| block.is_stored()),
                );
            }
        }

        let (light_orders, light_rank) = orders(1, &[2, 3, 4]);
        let (heavy_orders, heavy_rank) = orders(4, &[5, 4]);
        Self {
            parts,
            first_block,
            left_rank,
            light_rank,
            heavy_rank,
            light_orders,
            heavy_orders,
            blocks,
        }
    }

    /// The number of a stored block.
    #[inline(always)]
    pub fn number(&self, Block { flagship, lights }: Block) -> u32 {
        self.first_block[usize::from(flagship - CENTRE.start)][(lights >> 8) as usize % 2048]
            + u32::from(self.left_rank[lights as usize % 256])
    }

    /// The coordinates of `position` or of its mirror image, whichever is stored.
    #[inline(always)]
    pub fn locate(&self, Position { cells, flagship }: Position) -> Coordinates {
        let part = |shift: u32| &self.parts[(cells >> shift) as usize % 4096];
        let half_lights = |shift: u32| part(shift).lights | part(shift + 12).lights << 4;
        let on_left = flagship < CENTRE.start;
        let mirrored = on_left | ((flagship < CENTRE.end) & (half_lights(0) > half_lights(33)));
        let (left, right) = if mirrored { (33, 0) } else { (0, 33) };
        let centre = &self.parts[(cells >> 24) as usize % 512];

        let (mut light, mut heavy) = (0, 0);
        for part in [part(left), part(left + 12), centre, part(right), part(right + 12)] {
            light = light * usize::from(part.light[1]) + usize::from(part.light[0]);
            heavy = heavy * usize::from(part.heavy[1]) + usize::from(part.heavy[0]);
        }
        let lights = u32::from(half_lights(left))
            | u32::from(centre.lights) << 8
            | u32::from(half_lights(right)) << 11;
        let block = self.number(Block {
            flagship: if on_left { flagship + CENTRE.end } else { flagship },
            lights,
        });
        Coordinates { block, light: self.light_rank[light], heavy: self.heavy_rank[heavy] }
    }
}

/// Every order of `counts` ships numbered from `first`, and each order's rank by its digits.
fn orders(first: u8, counts: &[usize]) -> (Vec<Order>, Vec<u16>) {
    let (base, mut orders) = (counts.len(), Vec::new());
    let ranks = (0..base.pow(9)).map(|digits| {
        let order: Order =
            std::array::from_fn(|place| first + (digits / base.pow(8 - place as u32) % base) as u8);
        let rank = orders.len() as u16;
        if (first..)
            .zip(counts)
            .all(|(ship, &count)| order.iter().filter(|&&other| other == ship).count() == count)
        {
            orders.push(order);
        }
        rank
    });
    let ranks = ranks.collect();
    (orders, ranks)
}
