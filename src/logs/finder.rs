//! Finds thousands of phrases in one pass over a text, whatever their ASCII case.
//!
//! A shift-or filter picks the few places at which a phrase is compared. An Aho-Corasick automaton of this size waits
//! for memory at every byte, while the filter's table fits the L1 cache and no lookup depends on the one before it.

use foldhash::HashMap;

/// Four bytes in a row.
type Gram = u32;

const GRAM_BYTES: usize = size_of::<Gram>();
/// The grams that are filtered before the result is looked at.
const BLOCK: usize = u32::BITS as usize / 2;
/// The filter knows a phrase by this many overlapping grams, or by one if the phrase is too short for that.
const WINDOW: usize = 4;
const SLOT_BITS: u32 = 14;
/// The bits for the last gram of a long phrase's window, and for the gram of a short phrase. Each earlier gram of a
/// window has the bit two places below.
const LONG: u8 = 0b1000_0000;
const SHORT: u8 = 0b0100_0000;

struct Phrase<T> {
    text: String,
    /// Where the last gram of its window starts.
    offset: usize,
    value: T,
}

pub struct Finder<T> {
    /// For the hash of a gram, a bit is clear if some window has the gram in that place.
    filter: Box<[u8; 1 << SLOT_BITS]>,
    by_last_gram: HashMap<Gram, Vec<Phrase<T>>>,
    /// Those that are shorter than a gram.
    unfiltered: Vec<Phrase<T>>,
}

/// A text in small letters. NUL bytes follow it, so that its last block is a whole one.
#[derive(Clone, Default)]
pub struct Lowercase(Vec<u8>);

impl Lowercase {
    const PADDING: usize = BLOCK + GRAM_BYTES;

    /// One buffer serves for all records.
    pub fn set(&mut self, text: &str) {
        self.0.clear();
        self.0.extend_from_slice(text.as_bytes());
        self.0.extend_from_slice(&[0; Self::PADDING]);
        self.0.as_chunks_mut::<BLOCK>().0.iter_mut().for_each(|block| block.make_ascii_lowercase());
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0[..self.0.len().saturating_sub(Self::PADDING)]
    }
}

fn grams(bytes: &[u8]) -> impl Iterator<Item = Gram> {
    bytes.array_windows().map(|bytes| Gram::from_le_bytes(*bytes))
}

fn slot(gram: Gram) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (Gram::BITS - SLOT_BITS)) as usize
}

impl<T> Finder<T> {
    pub fn new(mut phrases: Vec<(String, T)>) -> Self {
        let mut counts = HashMap::<Gram, usize>::default();
        for (text, _) in &mut phrases {
            text.make_ascii_lowercase();
            grams(text.as_bytes()).for_each(|gram| *counts.entry(gram).or_default() += 1);
        }
        // Any gram may come before that of a short phrase.
        let mut filter = Box::new([!(SHORT >> 2 | SHORT >> 4 | SHORT >> 6); _]);
        let (mut by_last_gram, mut unfiltered) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (text, value) in phrases {
            let grams: Vec<Gram> = grams(text.as_bytes()).collect();
            let (length, bit) = if grams.len() < WINDOW { (1, SHORT) } else { (WINDOW, LONG) };
            // What is rare among the phrases is likely to be rare in a log too.
            let frequency = |window: &[Gram]| window.iter().map(|gram| counts[gram]).sum::<usize>();
            let Some((start, window)) = grams.windows(length).enumerate().min_by_key(|(_, it)| frequency(it)) else {
                unfiltered.push(Phrase { text, offset: 0, value });
                continue;
            };
            window.iter().rev().enumerate().for_each(|(back, &gram)| filter[slot(gram)] &= !(bit >> (2 * back)));
            let offset = start + length - 1;
            by_last_gram.entry(grams[offset]).or_default().push(Phrase { text, offset, value });
        }
        Self { filter, by_last_gram, unfiltered }
    }

    /// Passes on where each occurrence starts and the value of its phrase, in no particular order.
    pub fn find(&self, text: &Lowercase, mut take: impl FnMut(usize, &T)) {
        let (padded, text, mut misses) = (&*text.0, text.as_bytes(), 0);
        for (number, block) in padded.array_windows::<{ BLOCK + GRAM_BYTES - 1 }>().step_by(BLOCK).enumerate() {
            // Each gram moves the bits of those before it up, so that the bits of one window fall on each other.
            let of_block = grams(block).fold(0, |misses, gram| misses << 2 | u64::from(self.filter[slot(gram)]));
            misses = misses << (2 * BLOCK) | of_block;
            // Two bits for each gram of the block, with the last gram lowest.
            let mut passed = !(misses >> SHORT.trailing_zeros()) as u32;
            while passed != 0 {
                let back = passed.trailing_zeros() as usize / 2;
                passed &= !(0b11 << (2 * back));
                self.compare(text, (number + 1) * BLOCK - 1 - back, &mut take);
            }
        }
        for phrase in &self.unfiltered {
            (0..text.len()).filter(|&at| phrase.starts(&text[at..])).for_each(|at| take(at, &phrase.value));
        }
    }

    /// `at` is where a gram starts that has passed the filter.
    fn compare(&self, text: &[u8], at: usize, take: &mut impl FnMut(usize, &T)) {
        let phrases = text.get(at..).and_then(|rest| self.by_last_gram.get(&grams(rest).next()?));
        for phrase in phrases.into_iter().flatten() {
            if let Some(start) = at.checked_sub(phrase.offset).filter(|&start| phrase.starts(&text[start..])) {
                take(start, &phrase.value);
            }
        }
    }
}

impl<T> Phrase<T> {
    fn starts(&self, text: &[u8]) -> bool {
        text.starts_with(self.text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use aho_corasick::AhoCorasick;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn it_finds_what_an_automaton_finds(
            phrases in vec("[aAb\\[{é]{1,12}", 1..20),
            pieces in vec((any::<prop::sample::Index>(), "[aAB\\[{]{0,3}"), 0..6),
        ) {
            let text: String = pieces.iter().map(|(index, gap)| index.get(&phrases).to_ascii_uppercase() + gap).collect();
            let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(&phrases).unwrap();
            let mut expected: Vec<_> =
                automaton.find_overlapping_iter(&text).map(|it| (it.start(), it.pattern().as_usize())).collect();
            let (mut found, mut lowercase) = (Vec::new(), Lowercase::default());
            lowercase.set(&text);
            Finder::new(phrases.into_iter().zip(0..).collect()).find(&lowercase, |at, &phrase| found.push((at, phrase)));
            expected.sort_unstable();
            found.sort_unstable();
            prop_assert_eq!(found, expected);
        }
    }
}
