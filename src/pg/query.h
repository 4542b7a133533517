// A user's query, read in steps.
#pragma once

#include "pg/memory.h"

namespace restock {

// The relation that a source argument names, unlocked, or InvalidOid if the text is a query.
Oid source_relation(const char *source);

// Parses and analyzes text that must be exactly one query that writes nothing. Not yet rewritten.
Query *parse_query(const char *sql);

// Runs a query with the current role's rights.
class QueryCursor {
public:
    // A snapshot from before a wait for a lock would find a table empty that was truncated and
    // loaded.
    enum class Sees { active_snapshot, as_new_statement };

    // The environment holds the named tuplestores that the query reads.
    QueryCursor(Query *query, const char *sql, Sees sees = Sees::active_snapshot,
                QueryEnvironment *tables = nullptr);

    TupleDesc columns() const { return query_->tupDesc; }

    // Passes up to count rows, or all for 0, to receive(TupleTableSlot *), in the caller's memory
    // context, and returns how many. The plan is never parallel, so receive may write.
    template <typename Receive>
    uint64 fetch(uint64 count, Receive receive)
    {
        return run(
            count,
            [](TupleTableSlot *slot, void *closure) { (*static_cast<Receive *>(closure))(slot); },
            &receive);
    }

    void close();

private:
    struct Receiver;
    uint64 run(uint64 count, void (*receive)(TupleTableSlot *, void *), void *closure);

    Receiver *receiver_;
    QueryDesc *query_;
    bool exhausted_ = false;
};

} // namespace restock
