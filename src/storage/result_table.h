// What the executor needs to write rows and index entries into one table, without a plan.
#pragma once

#include "pg/memory.h"
#include "pg/roles.h"

namespace restock {

struct ResultTable {
    // Opening the indexes may run their expressions, as that role.
    ResultTable(Relation table, Oid role)
        : executor(CreateExecutorState()), info(makeNode(ResultRelInfo))
    {
        InitResultRelInfo(info, table, 0, nullptr, 0);
        run_as(role, [&] { ExecOpenIndices(info, false); });
    }

    // It lasts until close().
    TupleTableSlot *new_slot() const
    {
        TupleTableSlot *slot = nullptr;
        in_context(executor->es_query_cxt, [&] {
            slot = table_slot_create(info->ri_RelationDesc, &executor->es_tupleTable);
        });
        return slot;
    }

    void close() const
    {
        ExecResetTupleTable(executor->es_tupleTable, false);
        ExecCloseIndices(info);
        ExecCloseResultRelations(executor);
        FreeExecutorState(executor);
    }

    EState *executor;
    ResultRelInfo *info;
};

} // namespace restock
