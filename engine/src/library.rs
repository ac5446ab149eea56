//! The functions of the C and C++ libraries, and of the runtimes of CUDA and OpenMP.

use crate::ir::Type;
use crate::ir::external::{Behaviour, File, Opacity, Writes};

const ALL: u32 = u32::MAX;

const INPUT: Behaviour = Behaviour::Unknown { reads: true, writes: true, why: Opacity::Input };

const READERS: &str = "
    printf fprintf vprintf vfprintf dprintf wprintf fwprintf puts fputs putchar putwchar fputws
    fflush perror fopen fopen64 fdopen fclose open open64 close fseek ftell rewind lseek feof
    ferror clearerr fileno getchar ungetc setvbuf remove unlink tmpfile syslog isatty strlen
    strnlen wcslen strcmp strncmp strcasecmp strncasecmp memcmp bcmp strchr strrchr strstr memchr strspn
    strcspn strdup strndup strpbrk strerror atoi atol atoll atof nan nanf nanl getenv tolower toupper
    isalpha isdigit isspace isalnum isupper islower __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc
    __errno_location abort exit _exit _Exit quick_exit raise atexit __assert_fail __assert_rtn __assertfail
    __asan_load_cxx_array_cookie __stack_chk_fail rand srand random srandom drand48 lrand48 mrand48 srand48
    clock difftime sleep usleep nanosleep getpid sysconf sched_yield pthread_self
    fegetround fesetround feclearexcept
    fetestexcept feraiseexcept __cxa_free_exception __cxa_throw __cxa_rethrow
    __cxa_end_catch __cxa_init_primary_exception __cxa_deleted_virtual __cxa_atexit __cxa_thread_atexit
    __cxa_pure_virtual __cxa_bad_cast __cxa_bad_typeid __cxa_throw_bad_array_new_length
    __cxa_call_unexpected __clang_call_terminate _ZSt9terminatev";

const CLASSIFIERS: &str = "
    abs labs llabs lrint lrintf lrintl llrint llrintf llrintl lround lroundf lroundl llround llroundf
    llroundl ilogb ilogbf ilogbl isnan isnanf isnanl isinf isinff isinfl finite finitef finitel __isnan
    __isnanf __isnanl __isinf __isinff __isinfl __finite __finitef __finitel __fpclassify __fpclassifyf
    __fpclassifyl __signbit __signbitf __signbitl";

/// Functions, by the range of arguments through which they write.
const WRITERS: &[(&str, u32, u32)] = &[
    ("sprintf snprintf vsprintf vsnprintf strcpy strncpy stpcpy strcat strncat fgets strftime", 0, 0),
    ("time gettimeofday rand_r erand48 nrand48 jrand48", 0, 0),
    ("strtod strtof strtold strtol strtoll strtoul strtoull clock_gettime getrusage", 1, 1),
    ("scanf", 1, ALL),
    ("fscanf sscanf", 2, ALL),
];

const OWNERS: &str = "__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort";

/// Mangled names of the C++ library's classes and functions that hold text and never numbers.
const TEXT_CLASSES: &str = "
    So Sd Ss SaIcE St8ios_base St9basic_ios St13basic_ostream St14basic_iostream
    St14basic_ofstream St14basic_ifstream St13basic_fstream St13basic_filebuf St12__basic_file
    St15basic_streambuf St6locale St5ctype St9exception St9bad_alloc St11logic_error St13runtime_error
    St12domain_error St16invalid_argument St12length_error St12out_of_range St11range_error
    St14overflow_error St6chrono St13random_device St7__cxx1115basic_stringbuf
    St7__cxx1118basic_stringstream St7__cxx1119basic_ostringstream St7__cxx1119basic_istringstream
    St16__ostream_insert St4endl St5flush StlsI St9use_facet St3__113basic_ostream
    St3__18ios_base St3__16locale St3__19basic_ios St3__114basic_iostream
    St3__115basic_streambuf St3__115basic_stringbuf St3__113basic_filebuf St3__119basic_ostringstream
    St3__118basic_stringstream St3__119basic_istringstream St3__19to_string St3__1plIc St3__16chrono
    St3__113random_device St20bad_array_new_length St8bad_cast St15underflow_error St18bad_variant_access
    St19bad_optional_access St3__117bad_function_call St17bad_function_call";

const INPUT_STREAMS: &str = "Si St13basic_istream St3__113basic_istream";

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

/// `starts` are separated by white space.
pub fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split_ascii_whitespace().any(|start| name.starts_with(start))
}

/// The behaviour of the library function with this symbol.
pub fn behaviour_of(symbol: &str) -> Option<Behaviour> {
    if symbol.starts_with("llvm.") {
        return None;
    }
    allocator(symbol)
        .or_else(|| annotation(symbol))
        .or_else(|| cuda_runtime(symbol))
        .or_else(|| threads(symbol))
        .or_else(|| c_library(symbol))
        .or_else(|| cxx_library(symbol))
}

/// Whether the function belongs to `std::string`. Its text is best left to the library even where a
/// body is in sight, because a short string's would blur the types of its neighbours.
pub fn is_of_string(symbol: &str) -> bool {
    let name = symbol.strip_prefix("_ZNK").or_else(|| symbol.strip_prefix("_ZN")).unwrap_or_default();
    starts_with_any(name, "St7__cxx1112basic_stringIc St3__112basic_stringIc") || is_read_of_string(symbol)
}

/// In libc++, `>>` and `getline` are templates in a header.
fn is_read_of_string(symbol: &str) -> bool {
    starts_with_any(symbol, "_ZNSt3__1rs _ZNSt3__17getline") && symbol.contains("RNS_12basic_stringI")
}

fn allocator(symbol: &str) -> Option<Behaviour> {
    let allocate =
        |size: &[u32], align, zeroed| Some(Behaviour::Allocate { size: size.to_vec(), align, zeroed });
    let operator = |names: [&str; 2]| names.iter().find_map(|name| symbol.strip_prefix(name));
    match (symbol, operator(["_Znwm", "_Znam"]), operator(["_ZdlPv", "_ZdaPv"])) {
        ("malloc", ..) | (_, Some("" | "RKSt9nothrow_t"), _) => allocate(&[0], None, false),
        (_, Some("St11align_val_t" | "St11align_val_tRKSt9nothrow_t"), _) => allocate(&[0], Some(1), false),
        ("calloc", ..) => allocate(&[0, 1], None, true),
        ("aligned_alloc" | "memalign", ..) => allocate(&[1], Some(0), false),
        ("free", ..) | (.., Some("" | "m" | "St11align_val_t" | "mSt11align_val_t")) => Some(Behaviour::Free),
        (.., Some("RKSt9nothrow_t" | "St11align_val_tRKSt9nothrow_t")) => Some(Behaviour::Free),
        ("__cxa_allocate_exception", ..) => Some(Behaviour::Exception { is_caught: false }),
        ("__cxa_begin_catch" | "__cxa_get_exception_ptr", ..) => {
            Some(Behaviour::Exception { is_caught: true })
        }
        ("malloc_usable_size", ..) => Some(Behaviour::BlockSize),
        _ => None,
    }
}

fn annotation(symbol: &str) -> Option<Behaviour> {
    use crate::ir::FloatKind::{Double, Single};
    if symbol.contains("__enzyme_iter") {
        return Some(Behaviour::Arithmetic);
    } else if symbol.contains("__enzyme_checkpoint") {
        return Some(Behaviour::Checkpoint);
    }
    let declared = [
        ("__enzyme_float", Type::Float(Single)),
        ("__enzyme_double", Type::Float(Double)),
        ("__enzyme_integer", Type::BYTE),
        ("__enzyme_pointer", Type::POINTER),
    ];
    declared.into_iter().find(|(name, _)| symbol.contains(name)).map(|(_, ty)| Behaviour::Declare(ty))
}

/// How the names start of the CUDA runtime's functions that only ask, wait, or hand out handles.
const CUDA_PASSIVE: &str = "
    __cudaPushCallConfiguration cudaDeviceSynchronize cudaGetLastError cudaPeekAtLastError cudaGetError
    cudaStreamSynchronize cudaStreamWaitEvent cudaStreamDestroy cudaStreamQuery cudaEventRecord cudaEventSynchronize
    cudaEventDestroy cudaEventQuery cudaFuncSet cudaMemPrefetchAsync cudaMemAdvise";
const CUDA_WRITERS: &str = "
    __cudaPopCallConfiguration cudaStreamCreate cudaEventCreate cudaEventElapsedTime cudaGetDevice
    cudaDeviceGetAttribute cudaMemGetInfo cudaOccupancy";
const CUDA_UNORDERED: &str =
    "cudaLaunch cuLaunch cudaGraph cuGraph cudaStreamBeginCapture cudaMemcpyToSymbol cudaSetDevice";

fn cuda_runtime(symbol: &str) -> Option<Behaviour> {
    let starts = |names: &str| starts_with_any(symbol, names);
    match () {
        () if starts(CUDA_PASSIVE) => Some(Behaviour::Passive(Writes::Nothing)),
        () if starts(CUDA_WRITERS) => Some(Behaviour::Passive(Writes::Values(0, ALL))),
        () if starts(CUDA_UNORDERED) => {
            Some(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Unordered })
        }
        () => None,
    }
}

/// How the names start of OpenMP's functions that only ask, set, or choose a thread.
const OPENMP_PASSIVE: &str = "
    omp_get_ omp_in_ omp_set_num omp_set_dynamic omp_set_nested omp_set_max omp_set_schedule __kmpc_global_thread_num
    __kmpc_push_ __kmpc_serialized __kmpc_end_serialized __kmpc_for_static_fini __kmpc_dispatch_init
    __kmpc_dispatch_deinit __kmpc_dispatch_fini __kmpc_single __kmpc_end_single __kmpc_master __kmpc_end_master
    __kmpc_masked __kmpc_end_masked";
const LOCKS: &str = "
    __kmpc_critical __kmpc_ordered omp_set_lock omp_set_nest_lock omp_test_lock omp_test_nest_lock pthread_mutex_lock
    pthread_mutex_trylock";
const UNLOCKS: &str = "__kmpc_end_critical __kmpc_end_ordered omp_unset_ pthread_mutex_unlock";
const OTHER_THREADS: &str = "
    __kmpc_ __tgt_ GOMP_ omp_target pthread_create thrd_create _ZNSt6thread15_M_start_thread";

fn threads(symbol: &str) -> Option<Behaviour> {
    let starts = |names: &str| starts_with_any(symbol, names);
    Some(match () {
        () if symbol == "__kmpc_barrier" => Behaviour::Barrier { of_warp: false },
        () if starts(LOCKS) || starts(UNLOCKS) => Behaviour::Lock { is_taken: starts(LOCKS) },
        () if starts("omp_get_schedule omp_init_ omp_destroy_") => Behaviour::Passive(Writes::Handles),
        () if starts(OPENMP_PASSIVE) => Behaviour::Passive(Writes::Nothing),
        () if starts(OTHER_THREADS) => {
            Behaviour::Unknown { reads: true, writes: true, why: Opacity::Threads }
        }
        () => return None,
    })
}

fn c_library(symbol: &str) -> Option<Behaviour> {
    // glibc's headers redirect to versioned and fortified twins.
    let name =
        ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| symbol.strip_prefix(prefix)).unwrap_or(symbol);
    let name = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_chk")).unwrap_or(name);
    let writes = match name.strip_suffix("_unlocked").unwrap_or(name) {
        name if lists(CLASSIFIERS, name) => return Some(Behaviour::Arithmetic),
        name if lists(READERS, name) => Writes::Nothing,
        name if name.starts_with("__ubsan_handle_") => Writes::Nothing,
        name if lists(OWNERS, name) => Writes::Object(None),
        // A block that the sanitizer has marked must stay on its heap.
        "__asan_poison_cxx_array_cookie" => Writes::Anything,
        name if name.starts_with("__sanitizer_annotate_") => Writes::Anything,
        "fread" => {
            let first = u32::from(symbol.ends_with("_chk"));
            Writes::Items { buffer: 0, size: Some(first + 1), file: File::Stream(first + 3) }
        }
        "read" | "pread" | "pread64" => Writes::Items { buffer: 1, size: None, file: File::Descriptor(0) },
        "getc" | "fgetc" => Writes::Character(File::Stream(0)),
        "fwrite" => Writes::File { source: 0, factors: [Some(1), Some(2)], file: File::Stream(3) },
        "write" | "pwrite" | "pwrite64" => {
            Writes::File { source: 1, factors: [Some(2), None], file: File::Descriptor(0) }
        }
        "putc" | "fputc" => Writes::File { source: 0, factors: [None; 2], file: File::Stream(1) },
        "mmap" | "mmap64" => return Some(INPUT),
        name => WRITERS.iter().find(|row| lists(row.0, name)).map(|row| Writes::Values(row.1, row.2))?,
    };
    Some(Behaviour::Passive(writes))
}

fn cxx_library(symbol: &str) -> Option<Behaviour> {
    let name = symbol.strip_prefix("_Z")?;
    let name = name.strip_prefix("NK").or_else(|| name.strip_prefix('N')).unwrap_or(name);
    let starts = |names: &str| starts_with_any(name, names);
    let writes = if name.starts_with("St")
        && (name.contains("__throw_")
            || name.contains("__glibcxx_assert_fail")
            || name.contains("verbose_abort"))
    {
        Writes::Nothing
    } else if (starts(INPUT_STREAMS) && (name.contains("4read") || name.contains("8readsome")))
        || name.contains("sgetn")
    {
        // How many bytes arrived is not returned, so a buffer with derivatives cannot be kept right.
        return Some(INPUT);
    } else if starts("So5write")
        || (starts("St3__113basic_ostream") && name.contains("5writeEPKc"))
        || name.contains("5sputnEPKc")
    {
        Writes::File { source: 1, factors: [Some(2), None], file: File::Unknown }
    } else if starts(INPUT_STREAMS) || starts("StrsI St7getline") || is_read_of_string(symbol) {
        Writes::Values(0, 1)
    } else if (is_of_string(symbol) && name.contains("4copyEPc"))
        || starts("St3__14sto St3__15sto St3__16sto")
    {
        Writes::Values(1, 1)
    } else if is_of_string(symbol) && symbol.starts_with("_ZNK") && !name.contains("6substr") {
        Writes::Nothing
    } else if starts("St7__cxx1112basic_stringIc") {
        Writes::Text(32)
    } else if starts("St3__112basic_stringIc") {
        Writes::Text(24)
    } else if starts("St15__exception_ptr St13exception_ptr St17current_exception St17rethrow_exception") {
        Writes::Object(Some(8))
    } else if starts(
        "St18uncaught_exception St19uncaught_exception St11_Hash_bytes St3__112__next_prime St3__113__hash_memory St19_Sp_make_shared_tag St9type_info",
    ) || starts(
        "St3__119__shared_weak_countD2 St3__114__shared_countD2 St3pmr15memory_resourceD2 St3__13pmr15memory_resourceD2",
    ) {
        Writes::Nothing
    } else if starts("St8__detail20_Prime_rehash_policy") {
        Writes::Integer(16)
    } else if starts(TEXT_CLASSES) {
        Writes::Object(None)
    } else {
        return None;
    };
    Some(Behaviour::Passive(writes))
}
