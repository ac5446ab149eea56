//! The effects of MPI's functions that have no rule. Those with one are in `libraries/mpi.rs`.

use super::is_listed;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};

/// They move no numbers.
const PASSIVE: &str = "
    barrier* wtime* wtick* abort* initialized* finalized* get_* error_* comm_* group_* cart* dims_* graph_*
    dist_graph_* topo_* type_* op_* info_* intercomm_* buffer_* query_thread* status_* request_c2f* request_f2c*
    pcontrol*";

/// They may start, see or complete a message whose other end has a rule.
const MATCHING: &str = "
    rsend* irsend* ibsend* start* test* waitsome* probe* iprobe* mprobe* improbe* cancel* request_* isendrecv* *_init";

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
    if !may_match && is_listed(&name, PASSIVE) && !name.starts_with("get_accumulate") {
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
        ("MPI_Send_init", message(true)),
        ("MPI_Get_accumulate", message(false)),
        ("mpi_setup_grid_", None),
    ] {
        assert_eq!(behaviour_of(symbol), behaviour, "{symbol}");
    }
}
