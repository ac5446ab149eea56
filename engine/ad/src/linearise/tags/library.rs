//! What calls without a body do to tags.
//!
//! What a library writes is passive. A file is the exception: the runtime notes the files to which active
//! bytes have gone, and what is read back from one of those is poison.

use super::{Tags, granules};
use crate::analysis::memory::FAR;
use crate::diagnose::refusal::Reason;
use crate::ir::abi::FileHandle;
use crate::ir::external::{Behaviour, File, Writes};
use crate::ir::{External, Operands, Predicate, Tagging, Type, Value};
use crate::linearise::Lineariser;

impl Lineariser<'_> {
    /// The call has returned a value with tags.
    pub fn tags_of_result(&mut self, call: Value, external: &External) {
        let size = self.primal()[call].ty.size();
        let mut tags = self.passive_tags(size);
        match external.behaviour {
            Behaviour::Unknown { .. } if self.analysis.activity.is_active(self.site(call)) => {
                let message = self.stop_message(&Reason::Unseen(external.name.clone()));
                tags = Tags::from_elem(self.tag_routine(Tagging::Poison, &[message]), granules(size));
            }
            Behaviour::Passive(_) | Behaviour::Unknown { .. } => {
                for argument in self.returnable_arguments(call) {
                    if self.has_tags(argument) {
                        let is_returned = self.builder.compare(Predicate::Equal, call, argument);
                        let of_argument = self.tags_of(argument);
                        tags = self.select_tags(is_returned, &of_argument, &tags);
                    }
                }
            }
            _ => {}
        }
        self.tags[call] = tags;
    }

    /// Updates the tags of what a passive call has just written.
    pub fn tags_of_library_call(&mut self, call: Value, writes: Writes) {
        let (analysis, site, inst) = (self.analysis, self.site(call), &self.primal()[call]);
        let is_tagged = |pointer: Value| analysis.leads_to_tags(site.with(pointer));
        let is_active = analysis.activity.is_active(site);
        match writes {
            Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. }
                if is_tagged(inst.args[buffer as usize]) =>
            {
                self.tags_of_buffer(call, inst.args[buffer as usize], writes);
            }
            Writes::Character(file) if self.has_tags(call) => {
                self.tags[call] = Tags::from_elem(self.tag_of_input(call, file), granules(inst.ty.size()));
            }
            Writes::Values(first, last) => {
                for pointer in self.arguments_between(call, first, last) {
                    if is_tagged(pointer) {
                        self.tags_of_number(pointer);
                    }
                }
            }
            Writes::Integer(size @ ..=8) if is_active && analysis.is_tagged(inst.effects.writes) => {
                self.tags_of_atomic_update(call, size);
            }
            Writes::File { source, factors, file } if is_active && !analysis.classes.are_all_direct() => {
                let factors: Operands =
                    factors.iter().flatten().map(|&index| inst.args[index as usize]).collect();
                self.note_output(call, file, inst.args[source as usize], &factors);
            }
            _ => {}
        }
    }

    fn tags_of_buffer(&mut self, call: Value, buffer: Value, writes: Writes) {
        let length = self.length_of_input(call, writes);
        let origin = self.origin(buffer);
        let tag = match writes {
            Writes::Items { file, .. } => self.tag_of_input(call, file),
            _ => self.builder.word(0),
        };
        let place = self.tag_place(buffer, 0, origin);
        self.tag_routine(Tagging::Fill, &place.followed_by(&[length, tag]));
    }

    /// A library has written one number through the pointer, as `scanf` does.
    fn tags_of_number(&mut self, pointer: Value) {
        let origin = self.origin(pointer);
        let hint = self.float_hint(self.analysis.kind_of_number(self.site(pointer)));
        let place = self.tag_place(pointer, 0, origin);
        self.tag_routine(Tagging::Overwrite, &place.followed_by(&[hint]));
    }

    fn tags_of_atomic_update(&mut self, call: Value, size: u64) {
        let inst = &self.primal()[call];
        let origin = self.origin(inst.args[0]);
        let operand = self.poison_if_active(&inst.args[1..], &Reason::BitArithmetic);
        let rest = [self.builder.word(size), operand, self.stop_message(&Reason::BitArithmetic)];
        let place = self.tag_place(inst.args[0], 0, origin);
        let tag = self.tag_routine(Tagging::Count, &place.followed_by(&rest));
        self.tags[call] = Tags::from_elem(tag, granules(inst.ty.size()));
    }

    /// Bytes go from `source` to a file, as many as the product of `factors`. If they have tags, those tell
    /// whether they are active. Otherwise they are taken to be.
    fn note_output(&mut self, call: Value, file: File, source: Value, factors: &[Value]) {
        let [file, how] = self.file(call, file);
        if let Some(length) = self.product(factors)
            && self.analysis.leads_to_tags(self.site(source))
        {
            let origin = self.origin_with_type(source, FAR);
            let place = self.tag_place(source, 0, origin);
            self.tag_routine(Tagging::Write, &place.followed_by(&[length, file, how]));
        } else {
            self.tag_routine(Tagging::Spill, &[file, how]);
        }
    }

    /// The file that a call names, and how it does.
    fn file(&mut self, call: Value, file: File) -> [Value; 2] {
        let args = &self.primal()[call].args;
        match file {
            File::Descriptor(index) => {
                [args[index as usize], self.builder.word(FileHandle::Descriptor as u64)]
            }
            File::Stream(index) => [args[index as usize], self.builder.word(FileHandle::Stream as u64)],
            File::Unknown => [self.builder.word(0), self.builder.word(FileHandle::Unknown as u64)],
        }
    }

    /// The tag of what a call reads from a file.
    fn tag_of_input(&mut self, call: Value, file: File) -> Value {
        if !self.analysis.activity.is_active(self.site(call)) {
            return self.builder.zero(Type::WORD);
        }
        let ([file, how], message) = (self.file(call, file), self.stop_message(&Reason::ThroughFile));
        self.tag_routine(Tagging::Read, &[file, how, message])
    }
}
