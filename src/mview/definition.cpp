#include "mview/definition.h"

#include "mview/change_log.h"
#include "mview/keys.h"
#include "pg/names.h"
#include "pg/trees.h"

extern "C" {
#include "access/sysattr.h"
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

struct Equality {
    const Var *left;
    const Var *right;
    Index only_for; // an outer join's condition restricts its nullable table alone
};

class JoinTree {
public:
    JoinTree(Query *query, Vector<BaseTable> &tables) : query_(query), tables_(tables)
    {
        walk(as_node(query->jointree));
    }

    // Makes the table a dimension of the parent, if they are equated.
    bool link(BaseTable &table, const BaseTable &parent) const
    {
        for (const Equality &equality : equalities_) {
            if (equality.only_for != (table.preserved ? 0 : table.position) ||
                static_cast<Index>(equality.left->varno) != table.position ||
                static_cast<Index>(equality.right->varno) != parent.position)
                continue;
            table.key.push_back(equality.left->varattno);
            table.parent_key.push_back(equality.right->varattno);
        }
        return !table.key.empty();
    }

private:
    void walk(Node *node)
    {
        if (IsA(node, RangeTblRef)) {
            place(castNode(RangeTblRef, node), true);
        } else if (IsA(node, FromExpr)) {
            for (Node *item : each<Node>(castNode(FromExpr, node)->fromlist))
                walk(item);
            add_conditions(castNode(FromExpr, node)->quals, 0);
        } else if (const JoinExpr *join = castNode(JoinExpr, node); join->jointype == JOIN_INNER) {
            walk(join->larg);
            walk(join->rarg);
            add_conditions(join->quals, 0);
        } else if (join->jointype != JOIN_FULL) {
            walk(join->jointype == JOIN_LEFT ? join->larg : join->rarg);
            Node *nullable = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
            if (IsA(nullable, RangeTblRef)) {
                place(castNode(RangeTblRef, nullable), false);
                add_conditions(join->quals, castNode(RangeTblRef, nullable)->rtindex);
            }
        }
    }

    void place(const RangeTblRef *reference, bool preserved)
    {
        for (BaseTable &table : tables_) {
            if (table.entry == rt_fetch(reference->rtindex, query_->rtable)) {
                table.position = reference->rtindex;
                table.preserved = preserved;
            }
        }
    }

    const Var *column_in(void *operand) const
    {
        Node *node = without_relabeling(flatten_join_alias_vars(query_, as_node(operand)));
        return IsA(node, Var) && castNode(Var, node)->varattno > 0 ? castNode(Var, node) : nullptr;
    }

    void add_conditions(Node *condition, Index only_for)
    {
        if (is_andclause(condition)) {
            for (Node *part : each<Node>(castNode(BoolExpr, condition)->args))
                add_conditions(part, only_for);
        } else if (const OpExpr *comparison = as_comparison(condition)) {
            const Var *left = column_in(linitial(comparison->args));
            const Var *right = column_in(lsecond(comparison->args));
            if (left != nullptr && right != nullptr &&
                KeyNumbering::respects(comparison, left->vartype, right->vartype)) {
                equalities_.push_back({left, right, only_for});
                equalities_.push_back({right, left, only_for});
            }
        }
    }

    Query *query_;
    Vector<BaseTable> &tables_;
    Vector<Equality> equalities_;
};

// How much the table looks like the centre of a star; 0 if it cannot be. Any choice is correct.
int fact_likeness(const BaseTable &table, std::span<const BaseTable> tables)
{
    const auto mentions = std::ranges::count_if(
        tables, [&](const BaseTable &other) { return other.relid == table.relid; });
    if (!table.preserved || mentions > 1)
        return 0;
    Relation rel = table_open(table.relid, NoLock);
    const bool partitioned = rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && table.entry->inh;
    const bool has_key = OidIsValid(RelationGetPrimaryKeyIndex(rel));
    const int references = list_length(RelationGetFKeyList(rel));
    const bool by_range =
        partitioned && RelationGetPartitionKey(rel)->strategy == PARTITION_STRATEGY_RANGE;
    table_close(rel, NoLock);
    return 1 + (partitioned ? 1000 : 0) + (by_range ? 500 : 0) + 2 * references + (has_key ? 0 : 3);
}

// Puts the fact table first, and then its dimensions, breadth first.
void arrange_star(Definition &definition)
{
    Vector<BaseTable> &tables = definition.tables;
    const JoinTree joins(definition.query, tables);
    int best = 0;
    for (size_t i = 0; i < tables.size(); i++) {
        if (const int likeness = fact_likeness(tables[i], tables); likeness > best) {
            best = likeness;
            std::rotate(tables.begin(), tables.begin() + i, tables.begin() + i + 1);
        }
    }
    definition.has_fact = best > 0;

    size_t linked = definition.has_fact ? 1 : 0;
    for (size_t parent = 0; parent < linked; parent++) {
        for (size_t i = linked; i < tables.size(); i++) {
            if (tables[i].position != 0 && joins.link(tables[i], tables[parent])) {
                tables[i].parent = static_cast<int>(parent);
                std::rotate(tables.begin() + linked++, tables.begin() + i, tables.begin() + i + 1);
            }
        }
    }
}

int32 tag_of(const BaseTable &table, size_t position)
{
    uint32 hash = hash_bytes_uint32(table.key.size() + (position << 8));
    for (const AttrNumber column : table.key)
        hash = hash_bytes_uint32(hash + column);
    for (const AttrNumber column : columns_read(table))
        hash = hash_bytes_uint32(hash + column);
    return static_cast<int32>(hash >> 1 | 1);
}

// A reference to the whole row takes in columns that the stored query does not name.
uint64 hash_row_type(uint64 hash, Oid relid)
{
    Relation rel = table_open(relid, NoLock);
    for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++) {
        const auto *column = TupleDescAttr(RelationGetDescr(rel), i);
        hash = hash_text(hash + column->atttypid, NameStr(column->attname));
    }
    table_close(rel, NoLock);
    return hash;
}

// Such a column is in no row, and its expression can change without a trace in the table.
bool reads_virtual_column(const BaseTable &table)
{
    const Vector<AttrNumber> read = columns_read(table);
    Relation rel = table_open(table.relid, NoLock);
    bool found = false;
    for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(rel); number++) {
        found |= compat::is_virtual(*TupleDescAttr(RelationGetDescr(rel), number - 1)) &&
                 (read.contains(number) || read.contains(0));
    }
    table_close(rel, NoLock);
    return found;
}

} // namespace

Vector<BaseTable> tables_in(Query *query)
{
    Vector<BaseTable> tables;
    for_each_entry(query, [&](const Query *owner, RangeTblEntry *entry) {
        // The entries of expanded views may remain, for the check of rights.
        if (entry->rtekind != RTE_RELATION || entry->relkind == RELKIND_VIEW)
            return;
        BaseTable &table = tables.push_back({});
        table.entry = entry;
        table.owner = owner;
        table.relid = entry->relid;
    });
    return tables;
}

Oid unreadable_table(Query *query, bool raise)
{
    Oid denied = InvalidOid;
    for_each_entry(query, [&](const Query *owner, RangeTblEntry *entry) {
        if (!compat::may_read(owner, entry, raise))
            denied = entry->relid;
    });
    return denied;
}

Vector<TargetEntry *> output_columns(const Query *query)
{
    Vector<TargetEntry *> columns;
    for (TargetEntry *entry : each<TargetEntry>(query->targetList))
        if (!entry->resjunk)
            columns.push_back(entry);
    return columns;
}

Vector<AttrNumber> columns_read(const BaseTable &table)
{
    Vector<AttrNumber> columns;
    const Bitmapset *read = compat::rights_of(table.owner, table.entry)->selectedCols;
    for (int bit = -1; (bit = bms_next_member(read, bit)) >= 0;)
        columns.push_back(static_cast<AttrNumber>(bit + FirstLowInvalidHeapAttributeNumber));
    return columns;
}

Definition analyze_definition(const Query *query)
{
    Query *copy = compat::copy_node(query);
    AcquireRewriteLocks(copy, true, false);
    Definition definition{};
    definition.query = linitial_node(Query, QueryRewrite(copy));
    definition.determinism = check_determinism(definition.query);

    definition.tables = tables_in(definition.query);
    for (const BaseTable &table : definition.tables) {
        const char *name = get_rel_name(table.relid);
        if (table.entry->securityQuals != NIL) {
            definition.row_security = true;
            definition.opaque = psprintf("is subject to row-level security on \"%s\"", name);
        } else if (reads_virtual_column(table)) {
            definition.opaque = psprintf("reads a virtual generated column of \"%s\"", name);
        }
    }
    if (definition.opaque != nullptr)
        definition.determinism.untracked = definition.opaque;
    else
        arrange_star(definition);

    uint64 hash = hash_text(definition.determinism.fingerprint, nodeToString(definition.query));
    for (size_t i = 0; i < definition.tables.size(); i++) {
        BaseTable &table = definition.tables[i];
        table.tag = definition.is_fact(i) ? any_write : tag_of(table, i);
        hash = hash_combine64(hash, hash_combine64(table.relid, table.tag));
        if (columns_read(table).contains(0))
            hash = hash_row_type(hash, table.relid);
    }
    definition.fingerprint = hash;
    return definition;
}

Definition read_definition(const Mview &mview)
{
    Relation view = relation_open(mview.definition, AccessShareLock);
    const Definition definition = analyze_definition(get_view_query(view));
    relation_close(view, NoLock);
    return definition;
}

} // namespace restock
