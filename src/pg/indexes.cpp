#include "pg/indexes.h"

#include "pg/catalog.h"
#include "pg/roles.h"
#include "pg/types.h"

extern "C" {
#include "catalog/index.h"
}

namespace restock {
namespace {

template <typename Result>
Result *load_as_owner(Relation index, Result *(*load)(Relation))
{
    Result *result = nullptr;
    run_as(role_for_expressions(index), [&] { result = load(index); });
    return result;
}

} // namespace

bool has_expressions(Relation index)
{
    return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, nullptr);
}

bool has_predicate(Relation index)
{
    return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);
}

bool runs_user_code(Relation index)
{
    return has_expressions(index) || has_predicate(index) ||
           !std::all_of(index->rd_opfamily, index->rd_opfamily + index->rd_index->indnkeyatts,
                        is_builtin);
}

List *index_expressions(Relation index)
{
    return load_as_owner(index, RelationGetIndexExpressions);
}

List *index_predicate(Relation index)
{
    return load_as_owner(index, RelationGetIndexPredicate);
}

IndexInfo *index_info(Relation index)
{
    return load_as_owner(index, BuildIndexInfo);
}

Vector<Relation> open_indexes(Relation table)
{
    Vector<Relation> indexes;
    for (const Oid relid : each_oid(RelationGetIndexList(table))) {
        Relation index = index_open(relid, AccessShareLock);
        if (index->rd_index->indisready)
            indexes.push_back(index);
        else
            index_close(index, AccessShareLock);
    }
    return indexes;
}

bool has_conflicting_index(Oid relid)
{
    Relation table = table_open(relid, NoLock);
    bool found = false;
    for (Relation index : open_indexes(table)) {
        found |= index->rd_index->indisunique || index->rd_index->indisexclusion;
        index_close(index, AccessShareLock);
    }
    table_close(table, NoLock);
    return found;
}

bool is_unique_on(Oid relid, std::span<const AttrNumber> columns)
{
    Relation table = table_open(relid, NoLock);
    List *indexes = RelationGetIndexList(table);
    table_close(table, NoLock);
    for (const Oid index : each_oid(indexes)) {
        // Unlocked, so it may have been dropped concurrently.
        HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
        if (row == nullptr)
            continue;
        const auto *form = form_of<Form_pg_index>(row);
        if (form->indisunique && heap_attisnull(row, Anum_pg_index_indpred, nullptr) &&
            std::all_of(form->indkey.values, form->indkey.values + form->indnkeyatts,
                        [&](AttrNumber key) { return std::ranges::count(columns, key) > 0; }))
            return true;
    }
    return false;
}

} // namespace restock
