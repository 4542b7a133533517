// One of a join's two queries, in an executor of its own.
#pragma once

#include "pg/memory.h"

struct ExplainState;

namespace restock::join {

// What the inputs take from the query that reads the join.
struct Surroundings {
    Snapshot snapshot;
    int instrumentation = 0;
    bool explain_only = false;
};

// An abort restores the flag, so an error needs no handler.
template <typename Body>
void read_only(Body &&body)
{
    const bool was_read_only = std::exchange(XactReadOnly, true);
    body();
    XactReadOnly = was_read_only;
}

// The query must be rewritten already.
PlannedStmt *plan_input(Query *query);

class Input {
public:
    // Plans the query and checks the role's rights.
    Input(Query *query, Oid role, const Surroundings &surroundings, QueryEnvironment *stores);

    double estimated_rows() const { return query_->plannedstmt->planTree->plan_rows; }

    // Passes every row to receive(const Datum *values, const bool *nulls). The input is closed
    // afterwards, unless EXPLAIN ANALYZE will want it.
    template <typename Receive>
    void read(Receive receive)
    {
        receiver_.closure = &receive;
        receiver_.base.receiveSlot = [](TupleTableSlot *slot, DestReceiver *self) {
            slot_getallattrs(slot);
            (*static_cast<Receive *>(reinterpret_cast<Receiver *>(self)->closure))(
                slot->tts_values, slot->tts_isnull);
            return true;
        };
        run();
    }

    void explain(const char *label, ExplainState *state) const;
    void close();

private:
    struct Receiver {
        DestReceiver base;
        void *closure;
    };

    void run();

    Receiver receiver_{};
    QueryDesc *query_;
};

} // namespace restock::join
