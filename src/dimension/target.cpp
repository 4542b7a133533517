#include "dimension/target.h"

#include "dimension/text_list.h"
#include "pg/arrays.h"
#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/roles.h"

namespace restock::dimension {

void Target::require_rights(Oid relid)
{
    require_privilege(relid, ACL_SELECT);
    if (pg_attribute_aclcheck_all(relid, GetUserId(), ACL_UPDATE, ACLMASK_ANY) != ACLCHECK_OK)
        require_privilege(relid, ACL_UPDATE);
}

Target::Target(Oid relid, Datum key_names, LockBudget &locks)
    : relid_(relid), table_(locks.open_with_ancestors(relid, RowExclusiveLock)),
      columns_(CreateTupleDescCopyConstr(RelationGetDescr(table_)))
{
    require_table(table_);
    for (const Oid member : locks.lock_tree(relid, RowExclusiveLock)) {
        Relation table = table_open(member, NoLock);
        if (!is_partitioned(table) && !RELATION_IS_OTHER_TEMP(table))
            add_leaf(table);
        table_close(table, NoLock);
    }
    for (int i = 0; i < columns_->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(columns_, i);
        types_.push_back(column.attisdropped ? nullptr : make<ColumnType>(column));
    }

    key_ = columns_named(key_names, "key");
    if (key_.empty() || key_.size() > INDEX_MAX_KEYS)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("key must name between 1 and %d columns", INDEX_MAX_KEYS));
    for (const int column : key_)
        if (!types_[column]->prepare_hash())
            ereport(
                ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("column \"%s\" cannot be part of the key", column_name(columns_, column)),
                errdetail("Type %s has no default hash operator class.",
                          format_type_be(type(column).type())));
}

void Target::add_leaf(Relation table)
{
    if (table->rd_rel->relkind != RELKIND_RELATION || !is_heap(table))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("\"%s\" is not a heap table", RelationGetRelationName(table)));
    const Leaf &leaf = leaves_.push_back(
        {RelationGetRelid(table), compat::file_number(table->rd_rel),
         RelationGetNumberOfBlocks(table), CreateTupleDescCopyConstr(RelationGetDescr(table)),
         allocate<int>(columns_->natts)});
    for (int i = 0; i < columns_->natts; i++)
        leaf.positions[i] = find_column(leaf.columns, column_name(columns_, i));
}

int Target::column_named(const char *name) const
{
    const int column = find_column(columns_, name);
    if (column < 0)
        ereport(
            ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(relid_)));
    return column;
}

Vector<int> Target::columns_named(Datum names, const char *argument) const
{
    if (array_contains_nulls(DatumGetArrayTypeP(names)))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not contain nulls", argument));
    Vector<int> columns;
    for (const char *name : text_elements(names)) {
        if (columns.contains(column_named(name)))
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("%s has column \"%s\" more than once", argument, name));
        columns.push_back(column_named(name));
    }
    return columns;
}

bool Target::is_stored(int column) const
{
    const FormData_pg_attribute &attribute = *TupleDescAttr(columns_, column);
    return !attribute.attisdropped && attribute.attgenerated == '\0';
}

const char *Target::quoted_name(int column) const
{
    return quote_identifier(column_name(columns_, column));
}

const char *Target::describe_key(const KeyValues &key) const
{
    TextList names;
    TextList values;
    for (size_t i = 0; i < key_.size(); i++) {
        names.add(column_name(columns_, key_[i]));
        values.add(key.nulls[i] ? "null"
                                : clipped(value_text(key.values[i], type(key_[i]).type())));
    }
    return psprintf("(%s)=(%s)", names.text(), values.text());
}

bool Target::is_key_with(const IndexShape &index, std::span<const int> others) const
{
    return std::ranges::all_of(index.columns, [&](int column) {
        return key_.contains(column) || std::ranges::contains(others, column);
    });
}

Vector<IndexShape> Target::indexes_of(Oid relid) const
{
    Vector<IndexShape> shapes;
    Relation table = table_open(relid, NoLock);
    for (Relation index : open_indexes(table)) {
        const FormData_pg_index &form = *index->rd_index;
        IndexShape shape{form.indexrelid, form.indisunique, has_predicate(index), {}};
        for (const AttrNumber number : std::span(&form.indkey.values[0], form.indnkeyatts))
            shape.columns.push_back(
                number > 0 ? find_column(columns_, get_attname(relid, number, false)) : -1);
        if (form.indisvalid)
            shapes.push_back(shape);
        index_close(index, NoLock);
    }
    table_close(table, NoLock);
    return shapes;
}

} // namespace restock::dimension
