#include "rewrite/match.h"

#include "rewrite/aggregates.h"

extern "C" {
#include "rewrite/rewriteManip.h"
}

namespace restock::rewrite {
namespace {

// One way to use a view: a grouping set, the items that stay, and how rows are combined.
class Attempt {
public:
    Attempt(const PairedView &view, const Summary::GroupingSet &set, const Bitmapset *kept,
            Combination combination)
        : view_(view), block_(view.block), set_(set), kept_(kept), combination_(combination),
          translator_(view, set, kept)
    {
    }

    Match run()
    {
        for (const TargetEntry *key : block_.keys)
            keys_.push_back(translate_key(as_node(key->expr)));
        List *targets = NIL;
        for (TargetEntry *original : each<TargetEntry>(block_.query->targetList)) {
            TargetEntry *target = flatCopyTargetEntry(original);
            Node *value = over_groups(as_node(original->expr));
            if (!translator_.failure())
                target->expr = as_expr(labelled_like(value, as_node(original->expr)));
            targets = lappend(targets, target);
        }
        List *having = castNode(List, over_groups(as_node(block_.having)));
        List *conditions = remaining_conditions();
        const Vector<Item> items = remaining_items();

        Match match;
        match.refusal = translator_.failure();
        if (match.refusal)
            return match;
        Query *query = match.query = make<Query>(*block_.query);
        query->targetList = targets;
        query->rtable = lappend(list_copy(query->rtable), make_entry(RTE_SUBQUERY, "summary"));
        match.regroups = combination_ != Combination::none && is_grouped(query);
        if (combination_ == Combination::none) {
            query->hasAggs = false;
            query->groupClause = NIL;
            query->havingQual = nullptr;
            if (conditions != NIL || set_.filter != nullptr)
                match.source_conditions = conditions;
            conditions = having;
        } else if (query->havingQual != nullptr) {
            query->havingQual = as_node(make_ands_explicit(having));
        }
        set_from(query, items, conditions);
        match.view = &view_;
        match.set = &set_;
        match.source = items[0].position;
        match.columns = translator_.used();
        match.joins_back = kept_ != nullptr;
        return match;
    }

    const Translator &translator() const { return translator_; }

private:
    // A subtotal makes NULL whatever looks like one of its absent keys.
    Node *apart_from_keys(Node *translated, Node *original)
    {
        for (Node *key : keys_)
            if (block_.query->groupingSets != NIL && !translator_.failure() &&
                equal(without_relabeling(key), without_relabeling(translated)))
                translator_.fail("on the view, {} could not be told from a key of a grouping set",
                                 original);
        return translated;
    }

    // The planner takes a key that WHERE equates with a constant for sorted, although subtotals
    // make it NULL. It does not see through COALESCE.
    Node *translate_key(Node *key)
    {
        Node *translated = translator_.key(key);
        if (block_.query->groupingSets == NIL)
            return translated;
        CoalesceExpr *opaque = makeNode(CoalesceExpr);
        opaque->coalescetype = exprType(key);
        opaque->coalescecollid = exprCollation(key);
        opaque->args = list_make1(translated);
        return apart_from_keys(as_node(opaque), key);
    }

    // An expression of the select list or of HAVING.
    Node *over_groups(Node *expression)
    {
        if (!is_grouped(block_.query) && !block_.is_distinct_only)
            return translator_.value(expression);
        return replace_nodes(expression, [&](Node *node) -> Node * {
            for (size_t i = 0; i < keys_.size(); i++)
                if (equal(node, block_.keys[i]->expr))
                    return keys_[i];
            if (IsA(node, Query))
                return translator_.value(node);
            if (IsA(node, Var))
                return apart_from_keys(translator_.value(node), node);
            if (IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup == 0)
                return translate_aggregate(translator_, castNode(Aggref, node), combination_);
            if (combination_ == Combination::none)
                return translator_.aggregated(node);
            if (block_.query->groupingSets == NIL || IsA(node, List) || IsA(node, CaseWhen))
                return nullptr;
            return apart_from_keys(over_operands(node), node);
        });
    }

    Node *over_operands(Node *node)
    {
        return compat::mutate_expression(
            node,
            [](Node *operand, void *self) {
                return static_cast<Attempt *>(self)->over_groups(operand);
            },
            this);
    }

    List *remaining_conditions()
    {
        List *conditions = NIL;
        for (Node *condition : each<Node>(block_.conditions))
            if (bms_overlap(items_in(condition), kept_) || !view_.premises.imply(condition))
                conditions = lappend(conditions, translator_.value(condition));
        return conditions;
    }

    Vector<Item> remaining_items()
    {
        Vector<Item> items;
        items.push_back(
            {static_cast<Index>(list_length(block_.query->rtable) + 1), nullptr, false, NIL});
        for (const Item &item : block_.items)
            if (bms_is_member(static_cast<int>(item.position), kept_))
                items.push_back(item).on = castNode(List, translator_.value(as_node(item.on)));
        return items;
    }

    const PairedView &view_;
    const Block &block_;
    const Summary::GroupingSet &set_;
    const Bitmapset *kept_;
    Combination combination_;
    Translator translator_;
    Vector<Node *> keys_;
};

class Matcher {
public:
    explicit Matcher(const PairedView &view)
        : view_(view), summary_(view.summary), block_(view.block)
    {
        for (const Item &item : block_.items)
            if (!view.pairing.item_at(item.position).has_value())
                unpaired_ = bms_add_member(unpaired_, static_cast<int>(item.position));
    }

    // The coarsest set that will do, and one that needs no further join before any other.
    Match match()
    {
        Match result;
        for (const bool may_join_back : {false, true}) {
            for (const Summary::GroupingSet &set : summary_.sets) {
                Match found = match_set(set, may_join_back);
                if (!found.refusal)
                    return found;
                if (!may_join_back)
                    result = found;
            }
        }
        return result;
    }

private:
    static Match refuse(const char *text, Node *subject = nullptr, const Query *scope = nullptr)
    {
        Match match;
        match.refusal = {text, subject, scope};
        return match;
    }

    bool query_groups_by(const TargetEntry *key) const
    {
        Node *wanted = view_.canonical_in_query(as_node(key->expr));
        return summary_.differing_setting(dependence_of(wanted)) == nullptr &&
               std::ranges::any_of(block_.keys, [&](const TargetEntry *own) {
                   return equal(view_.premises.canonical(as_node(own->expr)), wanted);
               });
    }

    // Whether no two rows of the set can fall into one of the query's groups.
    bool has_same_groups(const Summary::GroupingSet &set) const
    {
        const Query *query = block_.query;
        bool calls_grouping = false;
        for_each_node(as_node(list_make2(query->targetList, block_.having)),
                      [&](Node *node) { calls_grouping |= IsA(node, GroupingFunc); });
        if (summary_.has_detail_rows || unpaired_ != nullptr || !is_grouped(query) ||
            query->groupingSets != NIL || calls_grouping)
            return false;
        // A total has its row even where a further condition leaves nothing.
        for (Node *condition : each<Node>(block_.conditions))
            if (block_.keys.empty() && !view_.premises.imply(condition))
                return false;
        const Vector<TargetEntry *> &keys = summary_.block.keys;
        return std::ranges::all_of(keys, [&](const TargetEntry *key) {
            return !list_member_int(set.keys, static_cast<int>(key->ressortgroupref)) ||
                   query_groups_by(key);
        });
    }

    Match match_same_groups(const Summary::GroupingSet &set) const
    {
        const Premises having(castNode(List, view_.premises.canonical(as_node(block_.having))));
        for (Node *condition : each<Node>(summary_.block.having))
            if (!having.imply(view_.canonical_in_query(condition)))
                return refuse(
                    "the view has only the groups where {}: add that to the query's HAVING",
                    condition, summary_.block.query);
        return Attempt(view_, set, nullptr, Combination::none).run();
    }

    Match match_set(const Summary::GroupingSet &set, bool may_join_back) const
    {
        const bool is_total = set.keys == NIL && !summary_.has_detail_rows;
        if (is_total && (!block_.keys.empty() || unpaired_ != nullptr))
            return refuse("the view has only a grand total: group it by the query's keys");
        if (!may_join_back && has_same_groups(set))
            if (Match found = match_same_groups(set);
                !found.refusal || summary_.block.having != NIL)
                return found;
        if (summary_.block.having != NIL)
            return refuse("the view has HAVING, so it answers only queries with its own grouping");

        for (Bitmapset *kept = bms_copy(unpaired_);;) {
            Attempt attempt(view_, set, kept, is_total ? Combination::total : Combination::groups);
            Match found = attempt.run();
            if (!found.refusal || !may_join_back || is_total ||
                !attempt.translator().could_join_back())
                return found;
            kept = bms_add_member(kept, static_cast<int>(attempt.translator().lacking_item()));
        }
    }

    const PairedView &view_;
    const Summary &summary_;
    const Block &block_;
    Bitmapset *unpaired_ = nullptr;
};

} // namespace

Match match_view(const Summary &summary, const Block &block)
{
    Match refused;
    auto *pairing = make<Pairing>(summary, block);
    if (!summary.has_detail_rows && !is_grouped(block.query) && !block.is_distinct_only)
        refused.refusal = {"the view has groups, and the query needs single rows"};
    else if (const char *setting = summary.differing_setting(summary.filter_dependence))
        refused.refusal = {psprintf("the view chose its rows with %s: use that setting", setting)};
    else
        refused.refusal = pairing->find();
    return refused.refusal ? refused : Matcher(*make<PairedView>(summary, block, *pairing)).match();
}

} // namespace restock::rewrite
