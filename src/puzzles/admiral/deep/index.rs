//! Numbers the positions of the core, so that a table is a plain array of bits.
//!
//! Nine ships are light (1 to 3) and nine are heavy (4 and 5). A position is its *block* (the
//! flagship's cell and the cells of the light ships), the order of the light ships along the cells,
//! and the order of the heavy ones. Of a block and its mirror image only one is stored: the one
//! with the flagship on the right or, if it is in the centre, with the lower mask on the left.

use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;

use crate::platform::kernel::set_bits;
use crate::puzzles::admiral::{CELLS, CENTRE, CORE_CELLS, Position, RIGHT_HALF, grid};

/// Constants of the puzzle, which take a few milliseconds to work out.
pub(super) static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

/// The ships of one kind, in the order of their cells.
pub(super) type Order = [u8; 9];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub flagship: u8,
    /// One bit for each cell that holds a light ship.
    pub lights: u32,
}

impl Block {
    /// Whether tables hold this block rather than its mirror image.
    pub fn is_stored(self) -> bool {
        self.flagship >= RIGHT_HALF
            || (CENTRE.contains(&self.flagship) && self.left_lights() <= self.right_lights())
    }

    /// Whether the block is its own mirror image, and so holds both images of each position.
    pub fn is_symmetric(self) -> bool {
        CENTRE.contains(&self.flagship) && self.left_lights() == self.right_lights()
    }

    pub fn mirrored(self) -> Self {
        let difference = self.left_lights() ^ self.right_lights();
        let lights = self.lights ^ difference ^ difference << RIGHT_HALF;
        Self { flagship: grid::mirror_cell(self.flagship), lights }
    }

    fn left_lights(self) -> u32 {
        self.lights & 0xFF
    }

    fn right_lights(self) -> u32 {
        self.lights >> RIGHT_HALF
    }

    /// The parity of its positions' depths, which is that of the flagship's row.
    pub fn parity(self) -> u8 {
        CELLS[usize::from(self.flagship)].0 % 2
    }

    pub fn light_cells(self) -> impl Iterator<Item = usize> {
        set_bits(self.lights.into())
    }

    pub fn heavy_cells(self) -> impl Iterator<Item = usize> {
        let others = self.lights | 1 << self.flagship;
        set_bits((!others & ((1 << CORE_CELLS) - 1)).into())
    }

    pub fn position(self, light: &Order, heavy: &Order) -> Position {
        let ships = self.light_cells().zip(light).chain(self.heavy_cells().zip(heavy));
        let cells = ships.map(|(cell, &ship)| u64::from(ship) << (3 * cell)).sum();
        Position { cells, flagship: self.flagship }
    }
}

/// A position as three numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Coordinates {
    pub block: u32,
    pub light: u16,
    pub heavy: u16,
}

/// Some ships of one kind, read as the digits of a number.
#[derive(Clone, Copy)]
struct Digits {
    value: u8,
    /// The base to the power of the number of digits.
    scale: u8,
}

impl Digits {
    const NONE: Self = Self { value: 0, scale: 1 };

    fn push(&mut self, digit: u8, base: u8) {
        self.value = self.value * base + digit;
        self.scale *= base;
    }

    #[inline(always)]
    fn appended_to(self, number: usize) -> usize {
        number * usize::from(self.scale) + usize::from(self.value)
    }
}

/// What four consecutive cells add to a position's coordinates.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct CellGroup {
    /// One bit for each of the cells that holds a light ship.
    lights: u8,
    /// The light ships in base 3.
    light: Digits,
    /// The heavy ships in base 2.
    heavy: Digits,
}

impl CellGroup {
    fn new(cells: u64) -> Self {
        let mut group = Self { lights: 0, light: Digits::NONE, heavy: Digits::NONE };
        for cell in 0..4 {
            match grid::ship(cells, cell) {
                ship @ 1..=3 => {
                    group.lights |= 1 << cell;
                    group.light.push(ship - 1, 3);
                }
                ship @ 4..=5 => group.heavy.push(ship - 4, 2),
                _ => {}
            }
        }
        group
    }
}

pub(super) struct Index {
    /// By the 12 bits of four cells.
    groups: Box<[CellGroup; 4096]>,
    /// By the flagship's cell and the lights outside the left half: the first such block.
    first_block: Vec<[u32; 2048]>,
    /// The rank of a left half's lights among the left halves with as many lights.
    left_rank: [u8; 256],
    light: Orders,
    heavy: Orders,
    /// Every stored block, by parity and then by the flagship's cell.
    pub blocks: Vec<Block>,
}

impl Index {
    fn new() -> Self {
        const LIGHT_SHIPS: u32 = 9;
        let mut lefts_by_count = vec![Vec::new(); LIGHT_SHIPS as usize + 1];
        let left_rank = std::array::from_fn(|left| {
            let lefts = &mut lefts_by_count[left.count_ones() as usize];
            lefts.push(left as u32);
            lefts.len() as u8 - 1
        });

        let mut flagships: Vec<u8> = (CENTRE.start..CORE_CELLS as u8).collect();
        flagships.sort_by_key(|&flagship| Block { flagship, lights: 0 }.parity());
        let mut first_block = vec![[0; 2048]; flagships.len()];
        let mut blocks = Vec::new();
        for flagship in flagships {
            let firsts = &mut first_block[usize::from(flagship - CENTRE.start)];
            for (rest, first) in (0u32..).zip(firsts) {
                let lights = rest << CENTRE.start;
                if lights.count_ones() > LIGHT_SHIPS || lights >> flagship & 1 == 1 {
                    continue;
                }
                *first = blocks.len() as u32;
                let lefts = &lefts_by_count[(LIGHT_SHIPS - lights.count_ones()) as usize];
                let candidates = lefts.iter().map(|left| Block { flagship, lights: lights | left });
                blocks.extend(candidates.filter(|block| block.is_stored()));
            }
        }

        let groups = Box::new(std::array::from_fn(|cells| CellGroup::new(cells as u64)));
        let (light, heavy) = (Orders::new(1, &[2, 3, 4]), Orders::new(4, &[5, 4]));
        Self { groups, first_block, left_rank, light, heavy, blocks }
    }

    /// The number of a stored block.
    #[inline(always)]
    pub fn number(&self, Block { flagship, lights }: Block) -> u32 {
        let firsts = &self.first_block[usize::from(flagship - CENTRE.start)];
        firsts[(lights >> CENTRE.start) as usize % 2048]
            + u32::from(self.left_rank[lights as usize % 256])
    }

    /// The coordinates of `position` or of its mirror image, whichever is stored.
    #[inline(always)]
    pub fn locate(&self, Position { cells, flagship }: Position) -> Coordinates {
        let group = |first_cell: u8| &self.groups[(cells >> (3 * first_cell)) as usize % 4096];
        let half_lights = |first: u8| group(first).lights | group(first + 4).lights << 4;
        // `|` and `&` avoid branches, which would be mispredicted half the time.
        let is_on_left = flagship < CENTRE.start;
        let is_mirrored =
            is_on_left | ((flagship < CENTRE.end) & (half_lights(0) > half_lights(RIGHT_HALF)));
        let (left, right) = if is_mirrored { (RIGHT_HALF, 0) } else { (0, RIGHT_HALF) };
        let centre = &self.groups[(cells >> (3 * CENTRE.start)) as usize % 512];

        let (mut light, mut heavy) = (0, 0);
        for group in [group(left), group(left + 4), centre, group(right), group(right + 4)] {
            light = group.light.appended_to(light);
            heavy = group.heavy.appended_to(heavy);
        }
        let block = self.number(Block {
            flagship: if is_on_left { flagship + RIGHT_HALF } else { flagship },
            lights: u32::from(half_lights(left))
                | u32::from(centre.lights) << CENTRE.start
                | u32::from(half_lights(right)) << RIGHT_HALF,
        });
        Coordinates { block, light: self.light.ranks[light], heavy: self.heavy.ranks[heavy] }
    }
}

/// Every order of the light or of the heavy ships.
struct Orders {
    all: Vec<Order>,
    /// The rank of an order, by its ships read as digits.
    ranks: Vec<u16>,
}

impl Orders {
    /// There are `counts[0]` ships numbered `first_ship`, `counts[1]` of the next number, and so on.
    fn new(first_ship: u8, counts: &[usize]) -> Self {
        let base = counts.len();
        let (mut all, mut ranks) = (Vec::new(), Vec::new());
        for digits in 0..base.pow(9) {
            let digit = |place: usize| digits / base.pow(8 - place as u32) % base;
            let order: Order = std::array::from_fn(|place| first_ship + digit(place) as u8);
            let count_of = |ship: u8| order.iter().filter(|&&other| other == ship).count();
            ranks.push(all.len() as u16);
            if (first_ship..).zip(counts).all(|(ship, &count)| count_of(ship) == count) {
                all.push(order);
            }
        }
        Self { all, ranks }
    }
}

pub(super) type Word = [u8; 16];
pub(super) const WORD_BITS: usize = 128;
/// The number of bits of a word that stand for positions.
pub(super) const BITS_USED: usize = 126;

/// For each ship from 0 to 5, the ship that it counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Merge(pub [u8; 6]);

impl Merge {
    pub const NOTHING: Self = Self([0, 1, 2, 3, 4, 5]);
}

/// The distinct orders of the light or the heavy ships after merging.
pub(super) struct Axis {
    pub orders: Vec<Order>,
    pub rank: HashMap<Order, u16>,
    /// What each unmerged order adds to the number of a bit within its block.
    bits: Vec<u32>,
}

impl Axis {
    /// `merged` has what each unmerged order becomes. One rank is `stride` positions from the next.
    fn new(merged: Vec<Order>, stride: usize, selects_bits_and_words: bool) -> Self {
        let mut orders: Vec<_> = merged.iter().copied().unique().collect();
        if selects_bits_and_words {
            orders.sort_by_cached_key(|order| {
                let rest: Vec<_> = order.iter().copied().filter(|&ship| ship != 3).collect();
                (rest, order.map(|ship| ship == 3))
            });
        }
        let rank: HashMap<_, _> = orders.iter().copied().zip(0u16..).collect();
        let numbers = merged.iter().map(|order| usize::from(rank[order]) * stride);
        let bit = |number: usize| (number / BITS_USED * WORD_BITS + number % BITS_USED) as u32;
        Self { bits: numbers.map(bit).collect(), orders, rank }
    }
}

/// A smaller puzzle in which some ship types count as one, and the numbering of its positions.
///
/// Whatever solves a board also solves it with ships merged, so the merged depth is a lower bound.
///
/// A block is a run of 128-bit words. The 126 orders of the heavy ships select the bit, and the
/// order of the light ones selects the word. Where the heavy ships are all merged, the places of
/// the 3s among the light ones select the bit instead, and the order of the rest selects the word.
///
/// A merge cannot join a light ship to a heavy one. But the core has as many 5s as 3s, so to merge
/// the 3s with the 4s, the 3s and the 5s exchange their numbers, in the goal too.
pub(super) struct Pattern {
    pub light: Axis,
    pub heavy: Axis,
    pub words_per_block: usize,
    /// Whether the 3s and the 5s exchange their numbers.
    pub is_relabelled: bool,
}

impl Pattern {
    pub fn new(Merge(counts_as): Merge) -> Self {
        let is_relabelled = counts_as[3] == counts_as[4];
        let label = |ship: u8| if is_relabelled { relabelled(ship.into()) as u8 } else { ship };
        let merged = |order: &Order| order.map(|ship| label(counts_as[usize::from(label(ship))]));
        let heavy = Axis::new(INDEX.heavy.all.iter().map(merged).collect(), 1, false);
        let heavies = heavy.orders.len();
        let light = Axis::new(INDEX.light.all.iter().map(merged).collect(), heavies, heavies == 1);
        let positions = light.orders.len() * heavies;
        assert!(positions.is_multiple_of(BITS_USED), "the orders must fill whole words");
        Self { light, heavy, words_per_block: positions / BITS_USED, is_relabelled }
    }

    /// The coordinates under which this pattern keeps a position.
    #[inline(always)]
    pub fn locate(&self, at: Position) -> Coordinates {
        let cells = if self.is_relabelled { relabelled(at.cells) } else { at.cells };
        INDEX.locate(Position { cells, ..at })
    }

    /// The size of a table with one bit for each position.
    pub fn bytes(&self) -> usize {
        INDEX.blocks.len() * self.words_per_block * size_of::<Word>()
    }

    /// The number of a position's bit within its block.
    #[inline(always)]
    pub fn bit_in_block(&self, at: Coordinates) -> u32 {
        self.light.bits[usize::from(at.light)] + self.heavy.bits[usize::from(at.heavy)]
    }

    /// The number of a position's bit among all blocks.
    #[inline(always)]
    pub fn bit(&self, at: Coordinates) -> u64 {
        let block_bits = (self.words_per_block * WORD_BITS) as u64;
        u64::from(at.block) * block_bits + u64::from(self.bit_in_block(at))
    }

    /// The position, with its ships relabelled and merged, that a bit of `block` stands for.
    pub fn position(&self, block: Block, bit_in_block: u32) -> Option<Position> {
        let (word, bit) = (bit_in_block as usize / WORD_BITS, bit_in_block as usize % WORD_BITS);
        let (number, heavies) = (word * BITS_USED + bit, self.heavy.orders.len());
        let light = self.light.orders.get(number / heavies)?;
        Some(block.position(light, &self.heavy.orders[number % heavies]))
    }
}

/// Turns each 3 into a 5 and each 5 into a 3: the odd ships whose two upper bits differ.
#[inline(always)]
fn relabelled(cells: u64) -> u64 {
    let threes_and_fives = cells & (cells >> 1 ^ cells >> 2) & 0o111_111_111_111_111_111_111;
    cells ^ (threes_and_fives * 0b110)
}
