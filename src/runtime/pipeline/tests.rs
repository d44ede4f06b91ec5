use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::queue::MAX_BYTES_IN_FLIGHT;
use super::*;
use crate::runtime::Pool;

fn runtime(threads: usize) -> Runtime {
    Runtime { pool: Arc::new(Pool::new(threads)), ..Runtime::default() }
}

#[test]
fn batches_come_out_in_order_up_to_the_first_error_within_the_budget() {
    for (threads, size) in [(1, 1), (3, 1), (64, 1), (64, 20 << 20)] {
        let (mut numbers, mut written, in_flight) = (0.., Vec::new(), AtomicUsize::new(0));
        let read = |batch: &mut u32| {
            assert!(in_flight.fetch_add(size, SeqCst) <= MAX_BYTES_IN_FLIGHT);
            *batch = numbers.next().unwrap();
            Ok(Some(size))
        };
        let work = |batch: &mut u32| {
            std::thread::sleep(Duration::from_micros(u64::from(*batch % 7) * 30));
            if *batch < 500 { Ok(()) } else { Err(Error::input(format!("failed at {batch}"))) }
        };
        let write = |batch: &mut u32| {
            written.push(*batch);
            in_flight.fetch_sub(size, SeqCst);
            Ok(())
        };
        let error = run(&runtime(threads), read, work, write).unwrap_err();
        assert_eq!(error.to_string(), "failed at 500");
        assert_eq!(written, Vec::from_iter(0..500));
    }
}

/// Each section is a list of numbers, and 0 is an error.
struct Lists {
    sections: Vec<Vec<Vec<u32>>>,
    written: Mutex<Vec<Option<Vec<u32>>>>,
    gives_up: bool,
}

impl Job for Lists {
    type Reader = std::vec::IntoIter<u32>;
    type Writer = (usize, Vec<u32>);
    type Batch = u32;

    fn open_reader(&self, output: usize, section: usize) -> Result<Self::Reader> {
        Ok(self.sections[output][section].clone().into_iter())
    }

    fn read(&self, reader: &mut Self::Reader, batch: &mut u32) -> Result<Option<usize>> {
        Ok(reader.next().map(|number| {
            *batch = number;
            (number as usize % 3) << 24
        }))
    }

    fn work(&self, batch: &mut u32) -> Result<()> {
        std::thread::sleep(Duration::from_micros(u64::from(*batch % 5) * 20));
        if *batch == 0 { Err(Error::input("zero")) } else { Ok(()) }
    }

    fn open_writer(&self, output: usize) -> Result<Self::Writer> {
        Ok((output, Vec::new()))
    }

    fn write(&self, (_, numbers): &mut Self::Writer, batch: &mut u32) -> Result<()> {
        numbers.push(*batch);
        Ok(())
    }

    fn close_writer(&self, (output, numbers): Self::Writer) -> Result<()> {
        self.written.lock().unwrap()[output] = Some(numbers);
        Ok(())
    }

    fn give_up(&self, _output: usize, error: Error) -> Result<()> {
        if self.gives_up { Ok(()) } else { Err(error) }
    }
}

#[test]
fn every_output_gets_its_sections_in_order_and_the_first_error_is_the_one_reported() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut failures = 0;
    for case in 0..120 {
        let mut section = |_| (0..rng.usize(..12)).map(|_| rng.u32(..400)).collect::<Vec<_>>();
        let sections: Vec<Vec<_>> = (0..case % 9)
            .map(|output| (0..(case + output) % 7).map(&mut section).collect())
            .collect();
        let expected: Vec<_> = sections.iter().map(|sections| sections.concat()).collect();
        let gives_up = case % 5 < 2;
        let first_bad = expected.iter().position(|numbers| !gives_up && numbers.contains(&0));
        let assignments = (0..sections.len())
            .map(|output| Assignment { output, sections: 0..sections[output].len() })
            .collect();
        let job = Lists { written: Mutex::new(vec![None; sections.len()]), sections, gives_up };

        let result = run_job(&runtime([1, 2, 7, 16][case % 4]), &job, assignments);
        assert_eq!(result.err().map(|failure| failure.output), first_bad);
        let written = job.written.into_inner().unwrap();
        for output in 0..first_bad.unwrap_or(expected.len()) {
            let is_good = !expected[output].contains(&0);
            assert_eq!(written[output].as_ref(), is_good.then_some(&expected[output]));
        }
        failures += usize::from(first_bad.is_some());
    }
    assert!((5..100).contains(&failures));
}
