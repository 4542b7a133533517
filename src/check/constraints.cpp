#include "check/constraints.h"

#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/make_nodes.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

using Kind = TableConstraint::Kind;

Expr *for_view(Node *expression, Relation table, Relation view)
{
    return static_cast<Expr *>(linitial(map_partition_varattnos(
        list_make1(compat::without_virtual_columns(expression, table)), 1, view, table)));
}

Node *stored_expression(HeapTuple constraint, TupleDesc catalog)
{
    bool is_null = false;
    const Datum tree = heap_getattr(constraint, Anum_pg_constraint_conbin, catalog, &is_null);
    return static_cast<Node *>(stringToNode(TextDatumGetCString(tree)));
}

// A domain's check, as a check of the column.
Node *substitute_domain_value(Node *test, const Var *column)
{
    return replace_nodes(test, [&](Node *node) -> Node * {
        if (!IsA(node, CoerceToDomainValue))
            return nullptr;
        const auto *value = castNode(CoerceToDomainValue, node);
        return as_node(makeRelabelType(&compat::copy_node(column)->xpr, value->typeId,
                                       value->typeMod, value->collation, COERCE_IMPLICIT_CAST));
    });
}

void add_column_constraints(Relation table, int own, Relation view, Constraints &constraints)
{
    const FormData_pg_attribute &attribute = *TupleDescAttr(RelationGetDescr(table), own);
    const int column = find_column(RelationGetDescr(view), NameStr(attribute.attname));
    Var *value = makeVar(1, static_cast<AttrNumber>(column + 1), attribute.atttypid,
                         attribute.atttypmod, attribute.attcollation, 0);
    bool not_null = attribute.attnotnull;

    for (Oid type = attribute.atttypid; get_typtype(type) == TYPTYPE_DOMAIN;) {
        scan_catalog(ConstraintRelationId, ConstraintTypidIndexId, Anum_pg_constraint_contypid,
                     type, [&](HeapTuple row, TupleDesc catalog) {
                         const auto *form = form_of<Form_pg_constraint>(row);
                         if (form->contype != CONSTRAINT_CHECK)
                             return;
                         Node *test =
                             substitute_domain_value(stored_expression(row, catalog), value);
                         constraints.push_back({.kind = Kind::check,
                                                .name = pstrdup(NameStr(form->conname)),
                                                .table = RelationGetRelid(table),
                                                .valid = form->convalidated,
                                                .expression = as_expr(test)});
                     });
        const auto *domain =
            form_of<Form_pg_type>(copy_catalog_row(TYPEOID, ObjectIdGetDatum(type)));
        not_null |= domain->typnotnull;
        type = domain->typbasetype;
    }
    if (!not_null)
        return;
    TableConstraint &constraint =
        constraints.push_back({.kind = Kind::not_null,
                               .name = not_null_constraint(NameStr(attribute.attname)),
                               .table = RelationGetRelid(table),
                               .valid = !attribute.attnotnull || compat::has_no_nulls(table, own),
                               .column = column});
    if (compat::is_virtual(attribute)) {
        NullTest *test = makeNode(NullTest);
        test->arg = &makeVar(1, attribute.attnum, attribute.atttypid, attribute.atttypmod,
                             attribute.attcollation, 0)
                         ->xpr;
        test->nulltesttype = IS_NOT_NULL;
        constraint.kind = Kind::check;
        constraint.expression = for_view(as_node(test), table, view);
    }
}

void add_foreign_keys(Relation table, Relation view, Constraints &constraints)
{
    Vector<Oid> seen;
    for (const auto *key :
         each<ForeignKeyCacheInfo>(compat::copy_node(RelationGetFKeyList(table)))) {
        const Oid declared = declared_constraint(key->conoid);
        if (seen.contains(declared))
            continue;
        seen.push_back(declared);
        const auto *form =
            form_of<Form_pg_constraint>(copy_catalog_row(CONSTROID, ObjectIdGetDatum(declared)));
        if (!compat::is_enforced(form))
            continue;
        constraints.push_back({.kind = Kind::foreign_key,
                               .name = NameStr(form->conname),
                               .table = RelationGetRelid(table),
                               .valid = form->convalidated,
                               .foreign_key = read_foreign_key(declared, view)});
    }
}

// A plain B-tree refuses a value that is too large.
bool can_refuse_rows(Relation index)
{
    return index->rd_index->indisunique || index->rd_index->indisexclusion ||
           has_expressions(index) || has_predicate(index) ||
           (index->rd_rel->relam == BTREE_AM_OID && has_varlena_column(RelationGetDescr(index)));
}

// A key WITHOUT OVERLAPS refuses an empty range in its last column.
Expr *period_is_not_empty(Relation index, Relation table, Relation view)
{
    const AttrNumber number = index->rd_index->indkey.values[index->rd_index->indnkeyatts - 1];
    const FormData_pg_attribute &column = *TupleDescAttr(RelationGetDescr(table), number - 1);
    const Oid test =
        type_is_range(getBaseType(column.atttypid)) ? F_ISEMPTY_ANYRANGE : F_ISEMPTY_ANYMULTIRANGE;
    Var *period = makeVar(1, number, column.atttypid, column.atttypmod, column.attcollation, 0);
    Expr *is_empty = as_expr(make_call(test, list_make1(period)));
    return for_view(as_node(make_notclause(is_empty)), table, view);
}

void add_indexes(Relation table, Relation view, Constraints &constraints)
{
    for (const Oid relid : each_oid(RelationGetIndexList(table))) {
        Relation index = index_open(relid, AccessShareLock);
        // A partitioned index is invalid while some partitions lack it.
        const bool in_force =
            is_partitioned(table) ? index->rd_index->indisvalid : index->rd_index->indisready;
        if (in_force && can_refuse_rows(index)) {
            constraints.push_back({.kind = Kind::index,
                                   .name = get_rel_name(llast_oid(self_and_ancestors(relid))),
                                   .table = RelationGetRelid(table),
                                   .index = relid});
            if (index->rd_index->indisunique && index->rd_index->indisexclusion)
                constraints.push_back({.kind = Kind::check,
                                       .name = constraints.back().name,
                                       .table = RelationGetRelid(table),
                                       .expression = period_is_not_empty(index, table, view)});
        }
        index_close(index, AccessShareLock);
    }
}

template <typename T>
bool same_elements(const Vector<T> &a, const Vector<T> &b)
{
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

bool covers(const TableConstraint &known, const TableConstraint &constraint)
{
    if (known.kind != constraint.kind)
        return false;
    switch (constraint.kind) {
    case Kind::not_null:
        return known.column == constraint.column;
    case Kind::index:
        return is_within(constraint.index, known.index);
    case Kind::foreign_key: {
        const ForeignKey &a = *known.foreign_key;
        const ForeignKey &b = *constraint.foreign_key;
        return a.index == b.index && a.match_full == b.match_full &&
               same_elements(a.columns, b.columns) && same_elements(a.operators, b.operators);
    }
    default:
        return equal(known.expression, constraint.expression);
    }
}

} // namespace

Oid declared_constraint(Oid constraint)
{
    for (;;) {
        const Oid parent =
            form_of<Form_pg_constraint>(copy_catalog_row(CONSTROID, ObjectIdGetDatum(constraint)))
                ->conparentid;
        if (!OidIsValid(parent))
            return constraint;
        constraint = parent;
    }
}

ForeignKey *read_foreign_key(Oid constraint, Relation view)
{
    HeapTuple row = copy_catalog_row(CONSTROID, ObjectIdGetDatum(constraint));
    const auto *form = form_of<Form_pg_constraint>(row);
    if (compat::is_temporal(form))
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot check foreign key \"%s\", which has a PERIOD", NameStr(form->conname)));
    int count = 0;
    std::array<AttrNumber, INDEX_MAX_KEYS> referencing{};
    std::array<AttrNumber, INDEX_MAX_KEYS> referenced{};
    std::array<Oid, INDEX_MAX_KEYS> operators{};
    DeconstructFkConstraintRow(row, &count, referencing.data(), referenced.data(), operators.data(),
                               nullptr, nullptr, nullptr, nullptr);

    auto *key = make<ForeignKey>();
    key->referenced = form->confrelid;
    key->index = form->conindid;
    key->match_full = form->confmatchtype == FKCONSTR_MATCH_FULL;
    key->deferrable = form->condeferrable;
    for (const AttrNumber number : std::span(referencing.data(), count))
        key->declared_columns.push_back(
            find_column(RelationGetDescr(view), get_attname(form->conrelid, number, false)));
    const auto *index = form_of<Form_pg_index>(copy_catalog_row(INDEXRELID, key->index));
    for (const AttrNumber number : std::span(&index->indkey.values[0], count)) {
        const auto at =
            std::find(referenced.begin(), referenced.end(), number) - referenced.begin();
        key->columns.push_back(key->declared_columns[at]);
        key->referenced_columns.push_back(get_attname(form->confrelid, number, false));
        key->operators.push_back(operators[at]);
    }
    return key;
}

Constraints constraints_of(Relation table, Relation view)
{
    Constraints constraints;
    TupleDesc columns = RelationGetDescr(table);
    for (int i = 0; i < columns->natts; i++)
        if (!TupleDescAttr(columns, i)->attisdropped)
            add_column_constraints(table, i, view, constraints);
    if (columns->constr != nullptr)
        for (const ConstrCheck &check :
             std::span(columns->constr->check, columns->constr->num_check))
            if (compat::is_enforced(check))
                constraints.push_back(
                    {.kind = Kind::check,
                     .name = pstrdup(check.ccname),
                     .table = RelationGetRelid(table),
                     .valid = check.ccvalid,
                     .expression =
                         for_view(static_cast<Node *>(stringToNode(check.ccbin)), table, view)});
    add_indexes(table, view, constraints);
    add_foreign_keys(table, view, constraints);
    return constraints;
}

std::optional<int> count_constraints(Relation table)
{
    TupleDesc columns = RelationGetDescr(table);
    int count = 0;
    for (int i = 0; i < columns->natts; i++) {
        // A check of such a column stands for each partition's own expression.
        if (compat::is_virtual(*TupleDescAttr(columns, i)))
            return std::nullopt;
        count += TupleDescAttr(columns, i)->attnotnull ? 1 : 0;
    }
    for (int i = 0; columns->constr != nullptr && i < columns->constr->num_check; i++)
        count += compat::is_enforced(columns->constr->check[i]) ? 1 : 0;
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; i++)
        count += table->trigdesc->triggers[i].tgfoid == F_RI_FKEY_CHECK_INS ? 1 : 0;
    // Some partitions lack a partitioned index that is not valid.
    for (const Oid index : each_oid(RelationGetIndexList(table)))
        count += !is_partitioned(table) || get_index_isvalid(index) ? 1 : 0;
    return count;
}

Node *bare_default(Relation table, int column)
{
    Node *expression = build_column_default(table, column + 1);
    while (expression != nullptr && IsA(expression, CoerceToDomain))
        expression = as_node(castNode(CoerceToDomain, expression)->arg);
    return expression;
}

std::optional<TableConstraint> bound_of(Relation table, Relation view)
{
    List *bound = RelationGetPartitionQual(table);
    if (bound == NIL)
        return std::nullopt;
    return TableConstraint{.kind = Kind::bound,
                           .name = partition_bound_constraint,
                           .table = RelationGetRelid(table),
                           .expression = for_view(as_node(make_ands_explicit(bound)), table, view)};
}

bool is_covered(const TableConstraint &constraint, const Constraints &known)
{
    return std::ranges::any_of(
        known, [&](const TableConstraint &other) { return covers(other, constraint); });
}

bool ForeignKey::reaches(Oid table) const
{
    return is_within(table, referenced) || is_within(referenced, table);
}

} // namespace restock
