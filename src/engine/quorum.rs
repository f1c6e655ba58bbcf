//! Which etcd member may restart, and in what order. Pure.

use crate::rke2::etcd::Health;

#[derive(Clone, Debug)]
pub struct Voter {
    pub name: String,
    pub health: Health,
    /// Its peer certificate has expired: it keeps the connections that it has, and can make no new one.
    pub expired: bool,
}

impl Voter {
    fn is_sound(&self) -> bool {
        self.health == Health::Healthy && !self.expired
    }

    /// Whether a restarted member can connect to it.
    fn accepts_peers(&self) -> bool {
        self.health != Health::Down && !self.expired
    }

    fn trouble(&self) -> Option<String> {
        let trouble = match (self.health, self.expired) {
            (Health::Down, _) => "is down",
            (_, true) => "has an expired peer certificate",
            (Health::Running, _) => "is unhealthy",
            (Health::Healthy, _) => return None,
        };
        Some(format!("{} {trouble}", self.name))
    }
}

pub fn majority(members: usize) -> usize {
    members / 2 + 1
}

pub fn majority_expired(voters: &[Voter]) -> bool {
    voters.len() > 1 && voters.iter().filter(|voter| voter.expired).count() >= majority(voters.len())
}

/// Whether the others hold quorum while `me` restarts, and `me` can join them afterwards.
pub fn may_restart(voters: &[Voter], me: usize) -> bool {
    // With one or two members every restart is an outage, and refusing would only make them unrepairable.
    if voters.len() <= 2 {
        return !majority_expired(voters);
    }
    let others = || voters.iter().enumerate().filter(|(index, _)| *index != me).map(|(_, voter)| voter);
    // Members that expired together still count for each other: renewing them is the only way out.
    let holding =
        others().filter(|other| other.health == Health::Healthy && (!other.expired || voters[me].expired)).count();
    let needed = majority(voters.len());
    others().filter(|other| other.accepts_peers()).count() + 1 >= needed
        && (holding >= needed || voters[me].health == Health::Down)
}

pub fn is_lost(voters: &[Voter]) -> bool {
    voters.iter().filter(|voter| voter.is_sound()).count() < majority(voters.len())
}

pub fn describe(voters: &[Voter]) -> String {
    let troubles: Vec<String> = voters.iter().filter_map(Voter::trouble).collect();
    format!("it takes {} of {} etcd members, and {}", majority(voters.len()), voters.len(), troubles.join(", "))
}

#[derive(Debug, Default, PartialEq)]
pub struct Order {
    pub waves: Vec<Wave>,
    pub refused: Vec<usize>,
}

#[derive(Debug, PartialEq)]
pub struct Wave {
    pub seats: Vec<usize>,
    /// Its members restart together and without waiting for quorum, to bring it back.
    pub recovers: bool,
}

/// Orders `candidates`, the worst off first, on the assumption that a restart heals a member.
pub fn order(voters: &[Voter], candidates: &[usize], may_recover: bool) -> Order {
    let mut voters = voters.to_vec();
    let mut order = Order { waves: Vec::new(), refused: candidates.to_vec() };
    order.refused.sort_by_key(|&index| (voters[index].health, !voters[index].expired));
    while !order.refused.is_empty() {
        let together = order.refused.len().min(majority(voters.len()));
        let helpers = (0..voters.len())
            .filter(|index| !order.refused[..together].contains(index) && voters[*index].accepts_peers());
        let recovers = may_recover && is_lost(&voters) && together + helpers.count() >= majority(voters.len());
        let alone = order.refused.iter().position(|&index| may_restart(&voters, index));
        let wave = match alone {
            Some(place) if !(recovers && voters.len() == 2) => {
                Wave { seats: vec![order.refused.remove(place)], recovers: false }
            }
            _ if recovers => Wave { seats: order.refused.drain(..together).collect(), recovers },
            _ => break,
        };
        for &index in &wave.seats {
            (voters[index].health, voters[index].expired) = (Health::Healthy, false);
        }
        if voters.iter().filter(|voter| voter.accepts_peers()).count() >= majority(voters.len()) && is_lost(&voters) {
            voters.iter_mut().filter(|voter| voter.accepts_peers()).for_each(|voter| voter.health = Health::Healthy);
        }
        order.waves.push(wave);
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `H` healthy, `R` running, `D` down; lower case has an expired peer certificate.
    fn voters(letters: &str) -> Vec<Voter> {
        let health = |letter| match letter {
            'H' => Health::Healthy,
            'R' => Health::Running,
            _ => Health::Down,
        };
        letters
            .chars()
            .map(|letter| Voter {
                name: letter.into(),
                health: health(letter.to_ascii_uppercase()),
                expired: letter.is_lowercase(),
            })
            .collect()
    }

    #[test]
    fn orders() {
        let cases = [
            ("HHH", "012", false, "0 1 2"),
            ("HHD", "012", false, "2 0 1"),
            ("HHD", "01", false, "!01"),
            ("HHD", "01", true, "!01"),
            ("HhH", "012", false, "1 0 2"),
            ("HhH", "0", false, "!0"),
            ("RDD", "012", false, "1 2 0"),
            ("DDD", "012", false, "!012"),
            ("DDD", "012", true, "01 2"),
            ("RRR", "012", false, "!012"),
            ("hhh", "012", false, "!012"),
            ("hhh", "012", true, "01 2"),
            ("rrr", "012", true, "01 2"),
            ("hhh", "0", true, "!0"),
            ("hhhhh", "01234", true, "012 3 4"),
            ("HHhh", "0123", false, "2 3 0 1"),
            ("h", "0", false, "0"),
            ("HH", "01", false, "0 1"),
            ("hh", "01", true, "01"),
        ];
        for (letters, candidates, may_recover, expected) in cases {
            let candidates: Vec<usize> = candidates.bytes().map(|digit| (digit - b'0').into()).collect();
            let Order { waves, refused } = order(&voters(letters), &candidates, may_recover);
            let digits = |wave: &Vec<usize>| wave.iter().map(ToString::to_string).collect::<String>();
            let words: Vec<String> = waves
                .iter()
                .map(|wave| digits(&wave.seats))
                .chain((!refused.is_empty()).then(|| format!("!{}", digits(&refused))))
                .collect();
            assert_eq!(words.join(" "), expected, "{letters} {candidates:?} {may_recover}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn a_cluster_that_has_quorum_keeps_it(letters in "(H|H|H|[RDh]){3,7}", chosen: [bool; 7], may_recover: bool) {
            let mut voters = voters(&letters);
            if is_lost(&voters) {
                return Ok(());
            }
            let candidates: Vec<usize> = (0..voters.len()).filter(|&index| chosen[index]).collect();
            for Wave { seats: wave, .. } in order(&voters, &candidates, may_recover).waves {
                prop_assert_eq!(wave.len(), 1);
                voters[wave[0]].health = Health::Down;
                prop_assert!(voters.iter().filter(|voter| voter.health == Health::Healthy).count() >= majority(voters.len()));
                (voters[wave[0]].health, voters[wave[0]].expired) = (Health::Healthy, false);
            }
        }
    }
}
