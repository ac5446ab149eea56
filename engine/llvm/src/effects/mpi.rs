//! The effects of MPI's functions that have no rule. Those with one are in `libraries/mpi.rs`.

use super::is_listed;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};

/// They move no numbers.
const PASSIVE: &str = "
    barrier* wtime* wtick* abort* initialized* finalized* get_* error_* comm_* group_* cart* dims_* graph_*
    dist_graph_* topo_* type_* op_* info_* intercomm_* buffer_* query_thread* status_* request_c2f*
    pcontrol* ibarrier* test_cancelled* pack_size* aint_* is_thread_main* request_f2c* message_*";

/// They may be one end of a message whose other end has a rule, or let processes reach each other's memory.
const MATCHING: &str = "
    request_get_status* isendrecv* *_init *_c put* rput* get rget* accumulate* raccumulate* get_accumulate* fetch_and_op* compare_and_swap*
    win_fence* win_lock* win_sync* win_flush* win_start* win_post* win_wait* win_test*";

/// A function of MPI, whichever way its symbol is spelt.
pub struct Function {
    /// After `MPI_`, in lower case.
    pub name: String,
    pub is_fortran: bool,
}

impl Function {
    pub fn of(symbol: &str) -> Option<Function> {
        // The profiling interface has the same functions, after a `P`.
        let symbol = symbol.strip_prefix(['P', 'p']).unwrap_or(symbol);
        if let Some(name) = symbol.strip_prefix("MPI_") {
            return Some(Function { name: name.to_lowercase(), is_fortran: false });
        }
        Some(Function { name: symbol.strip_prefix("mpi_")?.strip_suffix('_')?.into(), is_fortran: true })
    }
}

pub fn behaviour_of(symbol: &str) -> Option<Behaviour> {
    let Function { name, is_fortran } = Function::of(symbol)?;
    let may_match = is_listed(&name, MATCHING) || name.contains("_f08");
    if !may_match && is_listed(&name, PASSIVE) {
        return Some(Behaviour::Passive(Writes::Handles));
    }
    // A Fortran procedure of the program's own may have such a name, so only the listed ones are taken for MPI's.
    if is_fortran && !may_match {
        return None;
    }
    Some(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Message { may_match } })
}

#[test]
fn both_bindings_find_their_rows() {
    let message = |may_match| {
        Some(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Message { may_match } })
    };
    for (symbol, behaviour) in [
        ("MPI_Comm_rank", Some(Behaviour::Passive(Writes::Handles))),
        ("pmpi_barrier_", Some(Behaviour::Passive(Writes::Handles))),
        ("MPI_Get_accumulate", message(true)),
        ("MPI_File_read", message(false)),
        ("mpi_setup_grid_", None),
    ] {
        assert_eq!(behaviour_of(symbol), behaviour, "{symbol}");
    }
}
