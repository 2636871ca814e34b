//! The executable and the shared libraries of this process, as the dynamic loader lists them.

use super::linker::weak_function;
use libc::{Elf64_Ehdr, Elf64_Phdr, dl_phdr_info};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{self, NonNull};
use std::slice;

/// A loaded file. The loader keeps it only during [`find_loaded`].
pub struct LoadedFile<'a> {
    /// Empty for the executable.
    pub path: &'a CStr,
    /// What the loader added to the file's own addresses.
    bias: usize,
    segments: &'a [Elf64_Phdr],
}

/// The first answer of `look`, in the order of loading. The loader's list is locked meanwhile, so
/// `look` must not open or close a library.
pub fn find_loaded<T>(mut look: impl FnMut(&LoadedFile) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(&LoadedFile) -> bool;
    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded file, and hands back the pointer that it got below.
        unsafe {
            let info = &*info;
            let file = LoadedFile {
                path: (info.dlpi_name.as_ref()).map_or(c"", |_| CStr::from_ptr(info.dlpi_name)),
                bias: info.dlpi_addr as usize,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            };
            (*visitor.cast::<Visitor>())(&file).into()
        }
    }
    let mut answer = None;
    let mut visitor: Visitor = &mut |file| {
        answer = look(file);
        answer.is_some()
    };
    // SAFETY: `visit` gets the visitor that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    answer
}

impl LoadedFile<'_> {
    fn contains(&self, address: usize) -> bool {
        let own = address.wrapping_sub(self.bias) as u64;
        self.of_type(libc::PT_LOAD)
            .any(|segment| own.wrapping_sub(segment.p_vaddr) < segment.p_memsz)
    }

    /// The contents of an ELF note. Notes outlast version scripts and stripping.
    pub fn note(&self, name: &CStr, note_type: u32) -> Option<&[u8]> {
        self.of_type(libc::PT_NOTE).find_map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            let (length, align) = (segment.p_filesz as usize, segment.p_align.max(4) as usize);
            let is_mapped = length > 0 && self.contains(start) && self.contains(start + length - 1);
            is_mapped.then_some(())?;
            // SAFETY: the bytes lie in a loaded segment, and notes are never written.
            let notes = unsafe { slice::from_raw_parts(start as *const u8, length) };
            find_note(notes, align, name, note_type)
        })
    }

    /// A copy of the path that outlasts the file, or `None` if there is no memory for it.
    pub fn kept_path(&self) -> Option<CString> {
        let (bytes, mut copy) = (self.path.to_bytes_with_nul(), Vec::new());
        copy.try_reserve_exact(bytes.len()).ok()?;
        copy.extend_from_slice(bytes);
        CString::from_vec_with_nul(copy).ok()
    }

    fn of_type(&self, wanted: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        (self.segments.iter()).filter(move |segment| segment.p_type == wanted)
    }
}

/// Each note is three words (the sizes of its name and contents, and its type), then those two.
fn find_note<'a>(mut notes: &'a [u8], align: usize, name: &CStr, wanted: u32) -> Option<&'a [u8]> {
    const HEADER: usize = 12;
    loop {
        let (words, _) = notes.get(..HEADER)?.as_chunks();
        let [name_size, size, note_type] = [0, 1, 2].map(|i| u32::from_ne_bytes(words[i]) as usize);
        let start = (HEADER + name_size).next_multiple_of(align);
        let contents = notes.get(start..start + size)?;
        if note_type == wanted as usize && notes[HEADER..][..name_size] == *name.to_bytes_with_nul()
        {
            return Some(contents);
        }
        notes = notes.get((start + size).next_multiple_of(align)..)?;
    }
}

/// Keeps a library loaded for good, if it is loaded now, and gives its handle. This waits while
/// another thread is in `dlopen` or `dlclose`, constructors included.
pub fn pin(path: &CStr) -> Option<NonNull<c_void>> {
    // A handle that is never closed does it. RTLD_NODELETE would too, but glibc stops the program
    // if a destructor sets that on a library that is about to be unloaded.
    // SAFETY: nothing is loaded, so no foreign code runs.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

/// Whether this code is part of the executable. It takes no lock.
pub fn is_in_executable() -> bool {
    weak_function!(
        /// The linker's name for the header of the file that it makes.
        fn own_header() -> &'static Elf64_Ehdr = "__ehdr_start"
    );
    // SAFETY: only reads what the kernel told the process.
    let executables_segments = unsafe { libc::getauxval(libc::AT_PHDR) };
    own_header().is_some_and(|header| {
        ptr::from_ref(header).addr() as u64 + header.e_phoff == executables_segments
    })
}
