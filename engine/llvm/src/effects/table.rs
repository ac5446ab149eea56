//! The effects of the functions that are known by their symbols. Of several patterns that fit a symbol, the first counts.
//!
//! A function of C has a letter for each parameter, which `specification` checks against the system's headers:
//!
//! | Letter | Parameter |
//! |---|---|
//! | `i`, `f` | An integer, or a float |
//! | `r` | A pointer through which it only reads |
//! | `w` | A pointer through which it may write |
//! | `h` | A stream, a function or a list of arguments |
//! | `.` | Any further arguments |

use super::{Effect, Row};
use enzyme_cc_ad::ir::external::{Behaviour, File, Mark, Opacity, Release, Writes};
use enzyme_cc_ad::ir::{FloatKind, Type};

/// It only reads, or writes text or a number through each `w`.
fn c(parameters: &'static str, names: &'static str) -> Row {
    let written = parameters.find('w').zip(parameters.rfind('w'));
    let writes = written.map_or(Writes::Nothing, |(first, last)| Writes::Values(first as u32, last as u32));
    c_with(parameters, passive(writes), names)
}

fn c_with(parameters: &'static str, effect: Effect, names: &'static str) -> Row {
    Row { names, parameters: Some(parameters), effect }
}

/// For names that are mangled or reserved, so that no other function can have them.
fn reserved(effect: Effect, names: &'static str) -> Row {
    Row { names, parameters: None, effect }
}

fn passive(writes: Writes) -> Effect {
    Effect::Plain(Behaviour::Passive(writes))
}

fn allocates(size: &[u32], align: Option<u32>, zeroed: bool) -> Effect {
    Effect::Plain(Behaviour::Allocate { size: size.to_vec(), align, zeroed })
}

fn unknown(why: Opacity) -> Effect {
    Effect::Plain(Behaviour::Unknown { reads: true, writes: true, why })
}

pub(super) fn rows() -> Vec<Row> {
    [
        statements(),
        allocators(),
        c_library(),
        files(),
        cxx_runtime(),
        cxx_library(),
        threads(),
        cuda(),
        fftw(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[rustfmt::skip]
fn statements() -> Vec<Row> {
    let marks = |mark| Effect::Plain(Behaviour::Mark(mark));
    let declares = |ty| Effect::Plain(Behaviour::Declare(ty));
    vec![
        reserved(Effect::Plain(Behaviour::Arithmetic), "*__enzyme_iter*"),
        reserved(marks(Mark::Budget), "*__enzyme_checkpoint_within*"),
        reserved(marks(Mark::Checkpoints), "*__enzyme_checkpoint*"),
        reserved(marks(Mark::Steady), "*__enzyme_steady_state*"),
        reserved(marks(Mark::Test), "*__enzyme_steady_test*"),
        reserved(marks(Mark::IsAdvancing), "*__enzyme_is_advancing*"),
        reserved(marks(Mark::Order), "*__enzyme_order*"),
        reserved(declares(Type::Float(FloatKind::Single)), "*__enzyme_float*"),
        reserved(declares(Type::Float(FloatKind::Double)), "*__enzyme_double*"),
        reserved(declares(Type::BYTE), "*__enzyme_integer*"),
        reserved(declares(Type::POINTER), "*__enzyme_pointer*"),
    ]
}

#[rustfmt::skip]
fn allocators() -> Vec<Row> {
    vec![
        c_with("i", allocates(&[0], None, false), "malloc"),
        c_with("ii", allocates(&[0, 1], None, true), "calloc"),
        c_with("ii", allocates(&[1], Some(0), false), "aligned_alloc memalign"),
        c_with("w", Effect::Plain(Behaviour::Free(Release::Now)), "free"),
        c_with("w", Effect::Plain(Behaviour::BlockSize), "malloc_usable_size"),
        reserved(allocates(&[0], None, false), "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t"),
        reserved(allocates(&[0], Some(1), false), "
            _ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t
            _ZnamSt11align_val_tRKSt9nothrow_t"),
        reserved(Effect::Plain(Behaviour::Free(Release::Now)), "
            _ZdlPv _ZdlPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdlPvRKSt9nothrow_t
            _ZdlPvSt11align_val_tRKSt9nothrow_t
            _ZdaPv _ZdaPvm _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t _ZdaPvRKSt9nothrow_t
            _ZdaPvSt11align_val_tRKSt9nothrow_t"),
    ]
}

#[rustfmt::skip]
fn c_library() -> Vec<Row> {
    let arithmetic = Effect::Plain(Behaviour::Arithmetic);
    vec![
        c_with("i", arithmetic.clone(), "abs labs llabs"),
        c_with("f", arithmetic, "
            lrint lrintf lrintl llrint llrintf llrintl lround lroundf lroundl llround llroundf llroundl ilogb ilogbf
            ilogbl isnan isnanf isnanl isinf isinff isinfl finite finitef finitel __isnan __isnanf __isnanl __isinf
            __isinff __isinfl __finite __finitef __finitel __fpclassify __fpclassifyf __fpclassifyl __signbit
            __signbitf __signbitl"),

        c("", "
            abort rand random drand48 lrand48 mrand48 clock getpid getpagesize sched_yield pthread_self fegetround
            localeconv __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location"),
        c("i", "
            exit _exit _Exit quick_exit raise sleep usleep sysconf srand srandom srand48 strerror feclearexcept
            fetestexcept feraiseexcept feenableexcept fedisableexcept tolower toupper isalnum isalpha isblank iscntrl
            isdigit isgraph islower isprint ispunct isspace isupper isxdigit"),
        c("ii", "difftime"),
        c("ir", "setlocale"),
        c("h", "atexit"),
        c("r", "strlen wcslen strdup atoi atol atoll atof nan nanf nanl getenv secure_getenv localtime gmtime ctime asctime"),
        c("ri", "strnlen strndup"),
        c("rr", "strcmp wcscmp strcasecmp strcoll strspn strcspn"),
        c("rri", "strncmp strncasecmp memcmp bcmp"),
        c("rrir", "__assert_fail"),

        c("w", "time mktime fegetenv rand_r erand48 nrand48 jrand48"),
        c("ww", "gettimeofday"),
        c("wi", "gethostname timespec_get"),
        c("iw", "clock_gettime getrusage"),
        c("rw", "strtod strtof strtold nanosleep localtime_r gmtime_r"),
        c("rwi", "strtol strtoll strtoul strtoull"),
        c("wr", "strcpy stpcpy strcat"),
        c("wri", "strncpy strncat"),
        c("wr.", "sprintf"),
        c("wir.", "snprintf"),
        c("wrh", "vsprintf"),
        c("wirh", "vsnprintf"),
        c("wirr", "strftime"),
        c_with("wi", passive(Writes::Bytes { buffer: 0, length: 1 }), "getentropy"),
        c_with("rr.", Effect::Scans(1), "sscanf"),

        c_with("ri", Effect::PointsInto, "strchr strrchr strchrnul"),
        c_with("rr", Effect::PointsInto, "strstr strcasestr strpbrk"),
        c_with("rii", Effect::PointsInto, "memchr memrchr"),
        c_with("riri", Effect::PointsInto, "memmem"),

        c_with("i", passive(Writes::Environment), "fesetround"),
        c_with("r", passive(Writes::Environment), "fesetenv feupdateenv"),
        c_with("w", passive(Writes::Environment), "feholdexcept"),

        reserved(passive(Writes::Nothing), "
            __assert_rtn __assertfail __stack_chk_fail __asan_load_cxx_array_cookie __ubsan_handle_*"),
        // A block that the sanitizer has marked must stay on its heap.
        reserved(passive(Writes::Anything), "__asan_poison_cxx_array_cookie __sanitizer_annotate_*"),
    ]
}

#[rustfmt::skip]
fn files() -> Vec<Row> {
    let reads = |buffer, size, file| passive(Writes::Items { buffer, size, file });
    let writes = |source, factors, file| passive(Writes::File { source, factors, file });
    vec![
        c("", "getchar tmpfile"),
        c("i", "putchar putwchar close isatty fsync"),
        c("iii", "lseek lseek64"),
        c("ir", "fdopen"),
        c("ih", "ungetc"),
        c("h", "fflush fclose ftell ftello rewind feof ferror clearerr fileno"),
        c("hii", "fseek fseeko"),
        c("r", "puts perror remove unlink"),
        c("rr", "fopen fopen64 rename"),
        c("rrh", "freopen"),
        c("ri.", "open open64"),
        c("r.", "printf wprintf"),
        c("hr.", "fprintf fwprintf"),
        c("ir.", "dprintf syslog"),
        c("rh", "vprintf fputs fputws"),
        c("hrh", "vfprintf"),
        c("irh", "vdprintf"),
        c("hwii", "setvbuf"),
        c("wih", "fgets"),
        c("iw", "fstat"),
        c_with("r.", Effect::Scans(0), "scanf"),
        c_with("hr.", Effect::Scans(1), "fscanf"),

        c_with("wiih", reads(0, Some(1), File::Stream(3)), "fread"),
        reserved(reads(0, Some(2), File::Stream(4)), "__fread_chk __fread_unlocked_chk"),
        c_with("iwi", reads(1, None, File::Descriptor(0)), "read"),
        c_with("iwii", reads(1, None, File::Descriptor(0)), "pread pread64"),
        c_with("h", passive(Writes::Character(File::Stream(0))), "getc fgetc"),
        c_with("riih", writes(0, [Some(1), Some(2)], File::Stream(3)), "fwrite"),
        c_with("iri", writes(1, [Some(2), None], File::Descriptor(0)), "write"),
        c_with("irii", writes(1, [Some(2), None], File::Descriptor(0)), "pwrite pwrite64"),
        c_with("ih", writes(0, [None, None], File::Stream(1)), "putc fputc"),
        c_with("wiiiii", unknown(Opacity::Input), "mmap mmap64"),
    ]
}

#[rustfmt::skip]
fn cxx_runtime() -> Vec<Row> {
    vec![
        reserved(Effect::Plain(Behaviour::Exception { is_caught: false }), "__cxa_allocate_exception"),
        reserved(Effect::Plain(Behaviour::Exception { is_caught: true }), "__cxa_begin_catch __cxa_get_exception_ptr"),
        reserved(passive(Writes::Object(None)), "__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort"),
        reserved(passive(Writes::Nothing), "
            __cxa_free_exception __cxa_throw __cxa_rethrow __cxa_end_catch __cxa_init_primary_exception
            __cxa_deleted_virtual __cxa_atexit __cxa_thread_atexit __cxa_pure_virtual __cxa_bad_cast __cxa_bad_typeid
            __cxa_throw_bad_array_new_length __cxa_call_unexpected __clang_call_terminate _ZSt9terminatev"),
    ]
}

/// A name that starts with `S` lacks its `_Z`, `_ZN` or `_ZNK`.
#[rustfmt::skip]
fn cxx_library() -> Vec<Row> {
    let extracts = |count, size| Effect::MayOverwrite { count, size };
    vec![
        reserved(passive(Writes::Nothing), "St*__throw_* St*__glibcxx_assert_fail* St*verbose_abort*"),

        // These do not return how many bytes arrived, so a buffer with derivatives cannot be kept right.
        reserved(unknown(Opacity::Input), "
            Si4read* Si8readsome* St13basic_istream*4read* St13basic_istream*8readsome* St3__113basic_istream*4read*
            St3__113basic_istream*8readsome* St*sgetn*"),
        reserved(passive(Writes::File { source: 1, factors: [Some(2), None], file: File::Unknown }), "
            So5write* St3__113basic_ostream*5writeEPKc* St*5sputnEPKc*"),

        reserved(extracts(1, 4), "SirsERf Si10_M_extractIfE* St*13basic_istreamI*rsERf"),
        reserved(extracts(1, 8), "SirsERd Si10_M_extractIdE* St*13basic_istreamI*rsERd"),
        reserved(extracts(1, 16), "SirsERe Si10_M_extractIeE* St*13basic_istreamI*rsERe"),
        reserved(extracts(2, 4), "StrsIf*RSt7complexIT_E"),
        reserved(extracts(2, 8), "StrsId*RSt7complexIT_E"),
        reserved(extracts(2, 16), "StrsIe*RSt7complexIT_E"),
        // In libc++, `>>` and `getline` on strings are templates in a header.
        reserved(Effect::OnString(Writes::Values(0, 1)), "St3__1rs*RNS_12basic_stringI* St3__17getline*RNS_12basic_stringI*"),
        reserved(passive(Writes::Values(0, 1)), "Si* St13basic_istream* St3__113basic_istream* StrsI* St7getline*"),
        reserved(passive(Writes::Values(1, 1)), "St3__14sto* St3__15sto* St3__16sto*"),

        reserved(Effect::OnString(Writes::Values(1, 1)), "St7__cxx1112basic_stringIc*4copyEPc* St3__112basic_stringIc*4copyEPc*"),
        reserved(Effect::OnString(Writes::Text(32)), "St7__cxx1112basic_stringIc*6substr*"),
        reserved(Effect::OnString(Writes::Text(24)), "St3__112basic_stringIc*6substr*"),
        reserved(Effect::OnString(Writes::Nothing), "_ZNKSt7__cxx1112basic_stringIc* _ZNKSt3__112basic_stringIc*"),
        reserved(Effect::OnString(Writes::Text(32)), "St7__cxx1112basic_stringIc*"),
        reserved(Effect::OnString(Writes::Text(24)), "St3__112basic_stringIc*"),

        reserved(passive(Writes::Object(Some(8))), "
            St15__exception_ptr* St13exception_ptr* St17current_exception* St17rethrow_exception*"),
        reserved(passive(Writes::Nothing), "
            St18uncaught_exception* St19uncaught_exception* St11_Hash_bytes* St3__112__next_prime*
            St3__113__hash_memory* St19_Sp_make_shared_tag* St9type_info* St3__119__shared_weak_countD2*
            St3__114__shared_countD2* St3pmr15memory_resourceD2* St3__13pmr15memory_resourceD2*"),
        reserved(passive(Writes::Integer(16)), "St8__detail20_Prime_rehash_policy*"),
        // These hold text, and never numbers.
        reserved(passive(Writes::Object(None)), "
            So* Sd* Ss* SaIcE* St8ios_base* St9basic_ios* St13basic_ostream* St14basic_iostream* St14basic_ofstream*
            St14basic_ifstream* St13basic_fstream* St13basic_filebuf* St12__basic_file* St15basic_streambuf*
            St6locale* St5ctype* St9exception* St9bad_alloc* St11logic_error* St13runtime_error* St12domain_error*
            St16invalid_argument* St12length_error* St12out_of_range* St11range_error* St14overflow_error*
            St15underflow_error* St20bad_array_new_length* St8bad_cast* St18bad_variant_access*
            St19bad_optional_access* St17bad_function_call* St6chrono* St13random_device*
            St7__cxx1115basic_stringbuf* St7__cxx1118basic_stringstream* St7__cxx1119basic_ostringstream*
            St7__cxx1119basic_istringstream* St16__ostream_insert* St4endl* St5flush* StlsI* St9use_facet*
            St3__113basic_ostream* St3__18ios_base* St3__16locale* St3__19basic_ios* St3__114basic_iostream*
            St3__115basic_streambuf* St3__115basic_stringbuf* St3__113basic_filebuf* St3__119basic_ostringstream*
            St3__118basic_stringstream* St3__119basic_istringstream* St3__19to_string* St3__1plIc* St3__16chrono*
            St3__113random_device* St3__117bad_function_call*"),
    ]
}

#[rustfmt::skip]
fn threads() -> Vec<Row> {
    vec![
        reserved(Effect::Plain(Behaviour::Barrier { of_warp: false }), "__kmpc_barrier"),
        reserved(Effect::Plain(Behaviour::Lock { is_taken: true }), "
            __kmpc_critical* __kmpc_ordered* omp_set_lock* omp_set_nest_lock* omp_test_lock* omp_test_nest_lock*
            pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock pthread_spin_lock
            pthread_spin_trylock pthread_rwlock_*rdlock pthread_rwlock_*wrlock"),
        reserved(Effect::Plain(Behaviour::Lock { is_taken: false }), "
            __kmpc_end_critical* __kmpc_end_ordered* omp_unset_* pthread_mutex_unlock pthread_spin_unlock pthread_rwlock_unlock"),
        reserved(passive(Writes::Object(None)), "
            pthread_attr_* pthread_mutexattr_* pthread_mutex_init pthread_mutex_destroy pthread_barrier_init pthread_barrier_destroy pthread_cond_init pthread_cond_destroy
            pthread_spin_init pthread_rwlock_init pthread_rwlock_destroy sem_init sem_destroy
            _ZNSt18condition_variableC* _ZNSt18condition_variableD*"),
        reserved(passive(Writes::Nothing), "
            _ZNSt6thread6_StateD2Ev _ZNSt6thread20hardware_concurrencyEv _ZNSt13__future_base12_Result_baseD2Ev"),
        reserved(passive(Writes::Handles), "omp_get_schedule* omp_init_* omp_destroy_*"),
        // These only ask, set, or choose a thread.
        reserved(passive(Writes::Nothing), "
            omp_get_* omp_in_* omp_set_num* omp_set_dynamic* omp_set_nested* omp_set_max* omp_set_schedule*
            __kmpc_global_thread_num __kmpc_push_* __kmpc_serialized* __kmpc_end_serialized* __kmpc_for_static_fini
            __kmpc_dispatch_init* __kmpc_dispatch_deinit __kmpc_dispatch_fini* __kmpc_single __kmpc_end_single
            __kmpc_master __kmpc_end_master __kmpc_masked __kmpc_end_masked"),
        reserved(unknown(Opacity::Threads), "
            __kmpc_* __tgt_* GOMP_* omp_target* pthread_create pthread_detach pthread_exit thrd_create St6thread15_M_start_thread*
            _ZNSt6thread6detachEv sem_post sem_*wait pthread_barrier_wait pthread_cond_* _ZNSt18condition_variable* _ZNSt28__atomic_futex_unsigned_base*"),
    ]
}

#[rustfmt::skip]
fn cuda() -> Vec<Row> {
    vec![
        // These only ask, wait, or hand out handles.
        reserved(passive(Writes::Nothing), "
            __hipPushCallConfiguration __cudaPushCallConfiguration cudaDeviceSynchronize cudaGetLastError cudaPeekAtLastError cudaGetError*
            cudaStreamSynchronize* cudaStreamWaitEvent* cudaStreamDestroy cudaStreamQuery* cudaEventRecord*
            cudaEventSynchronize cudaEventDestroy cudaEventQuery cudaFuncSet* cudaMemPrefetchAsync* cudaMemAdvise*
            cudaDeviceSetLimit cublasDestroy* cublasSetStream* cublasSetMathMode cublasSetPointerMode*"),
        reserved(passive(Writes::Values(0, u32::MAX)), "
            __hipPopCallConfiguration __cudaPopCallConfiguration cudaStreamCreate* cudaEventCreate* cudaEventElapsedTime* cudaGetDevice*
            cudaDeviceGetAttribute cudaDeviceGetLimit cudaFuncGetAttributes cudaMemGetInfo cudaOccupancy* cublasCreate*"),
        reserved(unknown(Opacity::Unordered), "
            cudaLaunch* cuLaunch* cudaGraph* cuGraph* cudaStreamBeginCapture* cudaMemcpyToSymbol* cudaSetDevice*
            hipLaunch* hipExtLaunch* hipModuleLaunch* hipGraph*"),
    ]
}

#[rustfmt::skip]
fn fftw() -> Vec<Row> {
    vec![
        reserved(allocates(&[0], None, false), "fftw_malloc fftwf_malloc"),
        reserved(Effect::Plain(Behaviour::Free(Release::Now)), "fftw_free fftwf_free"),
        reserved(passive(Writes::Nothing), "
            fftw*_destroy_plan fftw*_cleanup* fftw*_threads fftw*_nthreads fftw*_wisdom* fftw*_alignment_of fftw*_set_timelimit"),
        // A planner keeps its arrays, and may try transforms on them.
        reserved(passive(Writes::Anything), "fftw_plan_* fftwf_plan_*"),
    ]
}
