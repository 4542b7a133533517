#include "mview/mapping.h"

#include "pg/catalog.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "parser/parse_agg.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"
}

namespace restock {
namespace {

bool is_in(const TargetEntry *column, List *clauses)
{
    return column->ressortgroupref != 0 &&
           get_sortgroupref_clause_noerr(column->ressortgroupref, clauses) != nullptr;
}

// Why rows that differ in the column may still affect each other, or nullptr.
const char *why_inseparable(const Query *query, const TargetEntry *column)
{
    if (is_grouped(query) && !is_in(column, query->groupClause))
        return "is not in GROUP BY";
    for (List *set : each<List>(expand_grouping_sets(query->groupingSets, false, -1)))
        if (!list_member_int(set, static_cast<int>(column->ressortgroupref)))
            return "is missing from a grouping set";
    for (const WindowClause *window : each<WindowClause>(query->windowClause))
        if (!is_in(column, window->partitionClause))
            return "is missing from a window's PARTITION BY";
    if (query->hasDistinctOn && !is_in(column, query->distinctClause))
        return "is missing from DISTINCT ON";
    return nullptr;
}

class Finder {
public:
    Finder(const Definition &definition, Relation fact)
        : definition_(definition), key_(RelationGetPartitionKey(fact))
    {
        int next_expression = 0;
        const auto position = static_cast<int>(definition.tables[0].position);
        for (int i = 0; i < key_->partnatts; i++) {
            Node *key =
                key_->partattrs[i] != 0
                    ? as_node(makeVar(1, key_->partattrs[i], key_->parttypid[i],
                                      key_->parttypmod[i], key_->parttypcoll[i], 0))
                    : compat::copy_node(as_node(list_nth(key_->partexprs, next_expression++)));
            ChangeVarNodes(key, 1, position, 0);
            keys_.push_back(key);
        }
        for (TargetEntry *column : output_columns(definition.query))
            outputs_.push_back({column, in_terms_of_fact(as_node(column->expr))});
    }

    Mappings find()
    {
        for (int i = 0; i < key_->partnatts; i++)
            if (!is_ordinary_key(key_, i, keys_[i]))
                return {{},
                        "the fact table's partition key has its own collation or operator class"};
        find_key();
        for (int i = 0; i < static_cast<int>(outputs_.size()); i++)
            if (!find_bucket(i))
                find_calendar(i);
        if (result_.why_none == nullptr)
            result_.why_none = psprintf(
                "no column is the partition key of \"%s\", a monotonic function of it, or a column "
                "of a table joined on it",
                get_rel_name(definition_.tables[0].relid));
        return result_;
    }

private:
    struct Output {
        const TargetEntry *entry;
        Node *expression;
    };

    // The table that is joined on the first key column, with its own column for that.
    std::optional<AttrNumber> joined_on_key(const BaseTable &table) const
    {
        for (size_t i = 0; table.parent == 0 && table.preserved && i < table.key.size(); i++)
            if (table.parent_key[i] == key_->partattrs[0] &&
                get_atttype(table.relid, table.key[i]) == key_->parttypid[0])
                return table.key[i];
        return std::nullopt;
    }

    const BaseTable *table_of(const Var *column) const
    {
        for (const BaseTable &table : definition_.tables)
            if (table.position == static_cast<Index>(column->varno))
                return &table;
        return nullptr;
    }

    // Puts the key for a column that is equated with it, if equal values of its type are identical.
    Node *in_terms_of_fact(Node *expression) const
    {
        expression = compat::flatten(definition_.query, expression);
        if (checkExprHasSubLink(expression))
            return expression;
        expression = replace_nodes(expression, [&](Node *node) -> Node * {
            const BaseTable *table = IsA(node, Var) ? table_of(castNode(Var, node)) : nullptr;
            const bool is_key = table != nullptr && is_discrete(exprType(node)) &&
                                joined_on_key(*table) == castNode(Var, node)->varattno;
            return is_key ? keys_[0] : nullptr;
        });
        return eval_const_expressions(nullptr, expression);
    }

    bool is_separable(int output)
    {
        const TargetEntry *column = outputs_[output].entry;
        const char *why = why_inseparable(definition_.query, column);
        if (why != nullptr && result_.why_none == nullptr)
            result_.why_none = psprintf("column \"%s\" %s", column->resname, why);
        return why == nullptr;
    }

    void find_key()
    {
        Mapping mapping{Mapping::Kind::key, {}};
        for (const Node *key : keys_) {
            int found = -1;
            for (int i = 0; found < 0 && i < static_cast<int>(outputs_.size()); i++)
                if (equal(outputs_[i].expression, key) && is_separable(i))
                    found = i;
            if (found < 0)
                return;
            mapping.columns.push_back(found);
        }
        result_.possible.push_back(mapping);
    }

    bool find_bucket(int output)
    {
        if (key_->strategy != PARTITION_STRATEGY_RANGE)
            return false;
        Mapping mapping{Mapping::Kind::bucket, {}};
        mapping.bucket = Bucket::recognize(outputs_[output].expression, keys_[0]);
        if (mapping.bucket == nullptr || !is_separable(output))
            return false;
        mapping.columns.push_back(output);
        result_.possible.push_back(mapping);
        return true;
    }

    void find_calendar(int output)
    {
        Node *expression = outputs_[output].expression;
        if (key_->strategy == PARTITION_STRATEGY_HASH || key_->partnatts > 1 ||
            !IsA(expression, Var))
            return;
        const Var *column = castNode(Var, expression);
        const BaseTable *table = table_of(column);
        if (table == nullptr || column->varattno <= 0 ||
            table->entry->relkind != RELKIND_RELATION ||
            find_inheritance_children(table->relid, NoLock) != NIL ||
            !OidIsValid(lookup_type_cache(column->vartype, TYPECACHE_CMP_PROC)->cmp_proc))
            return;
        const std::optional<AttrNumber> key = joined_on_key(*table);
        if (!key.has_value() || !is_separable(output))
            return;
        Mapping mapping{Mapping::Kind::calendar, {}, nullptr, table->relid, *key, column->varattno};
        mapping.columns.push_back(output);
        result_.possible.push_back(mapping);
    }

    const Definition &definition_;
    PartitionKey key_;
    Vector<Node *> keys_;
    Vector<Output> outputs_;
    Mappings result_;
};

} // namespace

bool is_ordinary_key(PartitionKey key, int column, Node *expression)
{
    const TypeCacheEntry *type =
        lookup_type_cache(exprType(expression), TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
    return key->partcollation[column] == exprCollation(expression) &&
           key->partopfamily[column] ==
               (key->strategy == PARTITION_STRATEGY_HASH ? type->hash_opf : type->btree_opf);
}

Mappings find_mappings(const Definition &definition)
{
    const Query *query = definition.query;
    if (definition.row_security)
        return {{}, "row-level security applies to the query"};
    if (definition.opaque != nullptr)
        return {{}, psprintf("the query %s", definition.opaque)};
    if (query->setOperations != nullptr)
        return {{}, "the query has UNION, INTERSECT or EXCEPT"};
    if (query->limitCount != nullptr || query->limitOffset != nullptr)
        return {{}, "the query has LIMIT or OFFSET"};
    if (!definition.has_partitioned_fact())
        return {{},
                "no partitioned table is read just once, in the query's own FROM, and outside the "
                "nullable side of an outer join"};
    Relation rel = table_open(definition.tables[0].relid, NoLock);
    const Mappings mappings = Finder(definition, rel).find();
    table_close(rel, NoLock);
    return mappings;
}

} // namespace restock
