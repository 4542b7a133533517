#include "rewrite/summary.h"

#include "mview/freshness.h"
#include "mview/keys.h"
#include "pg/catalog.h"
#include "pg/catalog_cache.h"
#include "pg/types.h"
#include "rewrite/conditions.h"
#include "rewrite/grouping_sets.h"
#include "rewrite/time_bucket.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
}

namespace restock::rewrite {
namespace {

CatalogCache<Summary> summaries;

Dependence dependence_of_function(Oid function)
{
    // IMMUTABLE is often claimed for a wrapper of to_char() or date_trunc().
    if (function >= FirstNormalObjectId)
        return Dependence::all;
    // The server calls this one immutable too, although it subtracts local times.
    if (function == F_AGE_TIMESTAMPTZ_TIMESTAMPTZ)
        return Dependence::time_zone;
    if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
        return Dependence::none;
    const std::string_view name = get_func_name(function);
    return name.starts_with("date") || name.starts_with("time") || name == "extract"
               ? Dependence::time_zone
               : Dependence::all;
}

// The scale of all the values of a numeric expression, as a type modifier has it, if it is fixed.
std::optional<int32> scale_of(Node *value)
{
    if (IsA(value, Aggref)) {
        const Aggref *call = castNode(Aggref, value);
        if (call->aggfnoid == F_SUM_INT8)
            return 0;
        if (call->aggfnoid == F_SUM_NUMERIC || call->aggfnoid == F_MIN_NUMERIC ||
            call->aggfnoid == F_MAX_NUMERIC)
            value = as_node(linitial_node(TargetEntry, call->args)->expr);
    }
    const int32 typmod = exprTypmod(value);
    return typmod >= 0 ? std::optional((typmod - VARHDRSZ) & 0xffff) : std::nullopt;
}

// A prebuilt table may pad or rescale what it stores.
bool stores_unchanged(const FormData_pg_attribute &column, Node *value)
{
    return column.atttypmod < 0 || column.atttypmod == exprTypmod(value) ||
           column.atttypid == VARCHAROID ||
           (column.atttypid == NUMERICOID &&
            scale_of(value) == ((column.atttypmod - VARHDRSZ) & 0xffff));
}

TransactionId writer_of(HeapTuple row)
{
    return HeapTupleHeaderGetXmin(row->t_data);
}

class Describer {
public:
    explicit Describer(Summary &summary) : summary_(summary), block_(summary.block) {}

    const char *describe()
    {
        const Mview &mview = summary_.mview;
        if (const char *why = why_untrusted(mview))
            return why;
        definition_ = read_definition(mview);
        summary_.fingerprint = definition_.fingerprint;
        if (const char *obstacle = take_query_apart())
            return psprintf("the view's query %s", obstacle);

        Relation table = table_open(mview.table, AccessShareLock);
        const char *obstacle = table->rd_rel->relrowsecurity
                                   ? "the view's table has row-level security"
                                   : add_columns(table);
        table_close(table, NoLock);
        if (obstacle != nullptr)
            return obstacle;
        add_tables();
        add_conditions();
        return find_grouping_sets(summary_);
    }

private:
    const char *take_query_apart()
    {
        const Query *query = definition_.query;
        const Determinism &determinism = definition_.determinism;
        if (determinism.varies != nullptr || determinism.untracked != nullptr)
            return determinism.varies != nullptr ? determinism.varies : determinism.untracked;
        if (query->limitCount != nullptr || query->limitOffset != nullptr)
            return "has LIMIT or OFFSET";
        if (const char *obstacle = take_apart(query, nullptr, block_))
            return obstacle;
        if (query->distinctClause != NIL && !block_.is_distinct_only)
            return "has DISTINCT ON, or DISTINCT over groups or windows";
        if (block_.query->hasSubLinks || block_.items.empty() ||
            std::ranges::any_of(
                block_.items, [](const Item &item) { return item.entry->rtekind != RTE_RELATION; }))
            return "has a subquery, WITH or function that is not a plain join of tables";
        summary_.has_detail_rows = !is_grouped(query) && !block_.is_distinct_only;
        return nullptr;
    }

    const char *add_columns(Relation table)
    {
        Vector<AttrNumber> numbers;
        if (const char *mismatch =
                match_columns(block_.query, table, summary_.mview.column_positions, numbers))
            return mismatch;
        const Vector<TargetEntry *> outputs = output_columns(block_.query);
        for (size_t i = 0; i < outputs.size(); i++) {
            Node *value = as_node(outputs[i]->expr);
            const std::optional<TimeBucket> bucket = TimeBucket::of(value);
            Summary::Column &column = summary_.columns.push_back(
                {value, numbers[i],
                 block_.keys.contains(outputs[i]) ? outputs[i]->ressortgroupref : 0,
                 contain_aggs_of_level(value, 0), dependence_of(value),
                 bucket && bucket->is_same_in_any_zone(), nullptr});
            column.flaw =
                stores_unchanged(*TupleDescAttr(RelationGetDescr(table), numbers[i] - 1), value)
                    ? flaw_of(column)
                    : "the view's table stores {} with another scale or length: give "
                      "the column the query's type";
        }
        return nullptr;
    }

    const char *flaw_of(const Summary::Column &column) const
    {
        if (contain_windowfuncs(column.value) || !is_self_contained(column.value))
            return "the view's column {} depends on other groups";
        if (column.key != 0 || IsA(column.value, Aggref))
            return nullptr;
        if (block_.query->groupingSets != NIL)
            return "the view computes {} after grouping: put it into the grouping sets";
        const bool has_exact_keys = std::ranges::all_of(block_.keys, [](const TargetEntry *key) {
            return is_identified_by_equality(as_node(key->expr));
        });
        return has_exact_keys ? nullptr
                              : "the view computes {} from one of several values that are equal "
                                "but may differ: put it into GROUP BY";
    }

    void add_tables()
    {
        const Vector<Item> &items = block_.items;
        summary_.tables.resize(items.size());
        for (size_t i = 0; i < items.size(); i++) {
            for (size_t number = 0; definition_.has_fact && number < definition_.tables.size();
                 number++) {
                const BaseTable &table = definition_.tables[number];
                if (table.position != items[i].position)
                    continue;
                if (number == 0)
                    summary_.fact = i;
                else if (table.parent >= 0 && table.preserved &&
                         definition_.tables[table.parent].preserved && number < 64)
                    summary_.tables[i].dimension = number;
            }
            if (!items[i].is_outer)
                add_not_null(items[i]);
        }
        find_determined();
    }

    void add_not_null(const Item &item)
    {
        const Oid relid = item.entry->relid;
        // A child by plain inheritance may drop the constraint.
        if (item.entry->relkind != RELKIND_PARTITIONED_TABLE && has_subclass(relid))
            return;
        Relation table = table_open(relid, NoLock);
        for (int i = 0; i < RelationGetNumberOfAttributes(table); i++) {
            const auto *column = TupleDescAttr(RelationGetDescr(table), i);
            if (!compat::has_no_nulls(table, i))
                continue;
            summary_.not_null.push_back(makeVar(static_cast<int>(item.position), column->attnum,
                                                column->atttypid, column->atttypmod,
                                                column->attcollation, 0));
            summary_.constraint_writers.push_back(writer_of(
                copy_catalog_row(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(column->attnum))));
        }
        table_close(table, NoLock);
    }

    // Outwards from the fact, so that no two tables are each determined by the other.
    void find_determined()
    {
        const Vector<Item> &items = block_.items;
        Bitmapset *known = bms_make_singleton(static_cast<int>(items[summary_.fact].position));
        for (bool grew = true; grew;) {
            grew = false;
            for (size_t i = 0; i < items.size(); i++) {
                const auto position = static_cast<int>(items[i].position);
                const Oid index =
                    bms_is_member(position, known)
                        ? InvalidOid
                        : unique_index_for(
                              items[i], items[i].is_outer ? items[i].on : block_.conditions, known);
                if (!OidIsValid(index))
                    continue;
                summary_.tables[i].is_determined = grew = true;
                summary_.constraint_writers.push_back(
                    writer_of(copy_catalog_row(INDEXRELID, ObjectIdGetDatum(index))));
                known = bms_add_member(known, position);
            }
        }
    }

    bool equates_key(Node *condition, const BaseTable &table) const
    {
        const OpExpr *comparison = as_comparison(condition);
        if (comparison == nullptr)
            return false;
        Node *left = without_relabeling(as_node(linitial(comparison->args)));
        Node *right = without_relabeling(as_node(lsecond(comparison->args)));
        const auto is_column = [](Node *node, Index position, AttrNumber number) {
            return IsA(node, Var) && castNode(Var, node)->varno == static_cast<int>(position) &&
                   castNode(Var, node)->varattno == number;
        };
        const Index parent = definition_.tables[table.parent].position;
        for (size_t i = 0; i < table.key.size(); i++)
            for (const auto &[own, other] : {std::pair(left, right), std::pair(right, left)})
                if (is_column(own, table.position, table.key[i]) &&
                    is_column(other, parent, table.parent_key[i]))
                    return KeyNumbering::respects(comparison, exprType(left), exprType(right));
        return false;
    }

    void add_conditions()
    {
        List *all = list_concat_copy(block_.conditions, block_.having);
        for (const Item &item : block_.items)
            all = list_concat(all, item.on);
        summary_.filter_dependence = dependence_of(as_node(all));
        for (Node *value : each<Node>(block_.conditions)) {
            Summary::Condition &condition = summary_.conditions.push_back({value, 0});
            for (const Summary::Table &table : summary_.tables)
                if (table.dimension != 0 && equates_key(value, definition_.tables[table.dimension]))
                    condition.dimension = definition_.tables[table.dimension].position;
        }
    }

    Summary &summary_;
    Block &block_;
    Definition definition_{};
};

} // namespace

Dependence dependence_of(Node *expression)
{
    Dependence dependence = Dependence::none;
    for_each_node(expression, [&](Node *node) {
        if (IsA(node, CoerceViaIO) || IsA(node, XmlExpr))
            dependence = Dependence::all;
        check_functions_in_node(
            node,
            [](Oid function, void *closure) {
                Dependence &most = *static_cast<Dependence *>(closure);
                most = std::max(most, dependence_of_function(function));
                return false;
            },
            &dependence);
    });
    return dependence;
}

bool Summary::describes(const Survey &survey) const
{
    return fingerprint == survey.definition.fingerprint &&
           std::equal(
               columns.begin(), columns.end(), survey.columns.begin(), survey.columns.end(),
               [](const Column &column, AttrNumber number) { return column.number == number; });
}

const char *Summary::differing_setting(Dependence dependence) const
{
    const char *found = nullptr;
    if (dependence == Dependence::none)
        return found;
    for_each_query_setting(mview.settings, [&](const char *name, const char *own) {
        if (found != nullptr ||
            (dependence == Dependence::time_zone && pg_strncasecmp(name, "timezone", 8) != 0))
            return;
        if (strcmp(own, current_query_setting(name)) != 0)
            found = psprintf("%s = %s", name, quote_literal_cstr(own));
    });
    return found;
}

uint64 Summary::hash_session_settings() const
{
    uint64 hash = 0;
    for_each_query_setting(mview.settings, [&](const char *name, const char *) {
        hash = hash_text(hash, current_query_setting(name));
    });
    return hash;
}

const Summary *summary_of(int32 mview_id)
{
    if (const Summary *known = summaries.find(mview_id))
        return known;
    const std::optional<Mview> found = find_mview_by_id(mview_id);
    if (!found.has_value() || !relation_exists(found->table))
        return nullptr;
    if (is_definition_locked(*found)) {
        auto *busy = make<Summary>();
        busy->mview = *found;
        busy->obstacle = locked_out;
        return busy;
    }
    return &summaries.add(mview_id, [&](Summary &summary) {
        summary.mview = find_mview_by_id(mview_id).value_or(Mview{});
        if (!summary.mview.rewrite)
            summary.obstacle = "the view was created with rewrite => false";
        else if (const char *error = inspect_mview(
                     summary.mview, [&] { summary.obstacle = Describer(summary).describe(); }))
            summary.obstacle = error;
    });
}

} // namespace restock::rewrite
