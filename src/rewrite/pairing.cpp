#include "rewrite/pairing.h"

namespace restock::rewrite {
namespace {

// Self-joins allow any number of pairings.
constexpr int most_attempts = 200;

bool imply_all(List *premises, List *conditions)
{
    const Premises known(premises);
    for (Node *condition : each<Node>(conditions))
        if (!known.imply(condition))
            return false;
    return true;
}

} // namespace

Pairing::Pairing(const Summary &summary, const Block &block)
    : summary_(summary), block_(block), premises_(block.conditions)
{
    partners_.resize(summary.block.items.size());
}

Reason Pairing::find()
{
    // An outer join's conditions refer to the inner tables, and to earlier outer ones.
    const Vector<Item> &items = summary_.block.items;
    order_.push_back(summary_.fact);
    for (const bool outer : {false, true})
        for (size_t i = 0; i < items.size(); i++)
            if (i != summary_.fact && items[i].is_outer == outer)
                order_.push_back(i);
    return pair_from(0) ? Reason{} : reason_;
}

bool Pairing::refuse(const char *text, Node *subject)
{
    if (!reason_)
        reason_ = {text, subject, summary_.block.query};
    return false;
}

bool Pairing::pair_from(size_t step)
{
    if (step == order_.size())
        return true;
    const size_t item = order_[step];
    const Item &own = summary_.block.items[item];
    for (const Item &other : block_.items)
        if (other.entry->rtekind == RTE_RELATION && other.entry->relid == own.entry->relid &&
            other.entry->inh == own.entry->inh && other.is_outer == own.is_outer &&
            !partners_.contains(other.position) && try_partner(step, item, other.position))
            return true;
    return may_lack(item) && try_partner(step, item, 0);
}

bool Pairing::try_partner(size_t step, size_t item, Index position)
{
    if (++attempts_ > most_attempts)
        return refuse("the query joins the view's tables in too many ways");
    const auto own = static_cast<int>(summary_.block.items[item].position);
    partners_[item] = position;
    decided_ = bms_add_member(decided_, own);
    if (has_conditions_of(item) && has_outer_join(item) && pair_from(step + 1))
        return true;
    partners_[item] = 0;
    decided_ = bms_del_member(decided_, own);
    return false;
}

bool Pairing::may_lack(size_t item)
{
    const Item &own = summary_.block.items[item];
    const Summary::Table &table = summary_.tables[item];
    if (own.is_outer ? table.is_determined : table.dimension != 0)
        return true;
    return refuse(
        psprintf(item == summary_.fact
                     ? "the view reads \"%s\", and the query does not read it in the same way"
                     : "the view joins \"%s\", which the query does not, and not by a key",
                 get_rel_name(own.entry->relid)));
}

bool Pairing::is_decided(Node *expression) const
{
    return bms_is_subset(items_in(expression), decided_);
}

// Checks the conditions of which the item is the last table to be decided.
bool Pairing::has_conditions_of(size_t item)
{
    const Vector<Item> &items = summary_.block.items;
    for (const Summary::Condition &condition : summary_.conditions) {
        const Bitmapset *read = items_in(condition.value);
        if (!is_decided(condition.value) ||
            (read != nullptr && !bms_is_member(static_cast<int>(items[item].position), read)))
            continue;
        const auto *dimension = std::ranges::find_if(
            items, [&](const Item &other) { return other.position == condition.dimension; });
        if (dimension != items.end() && partners_[dimension - items.begin()] == 0)
            continue;
        Node *translated = in_query(condition.value);
        if (!query_has_tables_of(translated) || !premises_.imply(translated))
            return refuse("the view has only the rows where {}: add that condition to the query",
                          condition.value);
    }
    return true;
}

bool Pairing::has_outer_join(size_t item)
{
    const Item &own = summary_.block.items[item];
    if (!own.is_outer || partners_[item] == 0)
        return true;
    const Item &other = *std::ranges::find_if(
        block_.items, [&](const Item &i) { return i.position == partners_[item]; });
    List *on = castNode(List, in_query(as_node(own.on)));
    return (is_self_contained(as_node(other.on)) &&
            bms_equal(items_in(as_node(on)), items_in(as_node(other.on))) &&
            imply_all(on, other.on) && imply_all(other.on, on)) ||
           refuse("the view has an outer join on {}, and the query's condition differs",
                  as_node(make_ands_explicit(own.on)));
}

std::optional<size_t> Pairing::item_at(Index position) const
{
    const Index *found = std::find(partners_.begin(), partners_.end(), position);
    return found != partners_.end() ? std::optional<size_t>(found - partners_.begin())
                                    : std::nullopt;
}

Node *Pairing::in_query(Node *expression) const
{
    const Vector<Item> &items = summary_.block.items;
    return replace_nodes(expression, [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        Var *column = compat::copy_node(castNode(Var, node));
        size_t item = 0;
        while (static_cast<int>(items[item].position) != column->varno)
            item++;
        column->varno = partners_[item] != 0 ? static_cast<int>(partners_[item])
                                             : list_length(block_.query->rtable) + column->varno;
        return as_node(column);
    });
}

bool Pairing::query_has_tables_of(Node *translated) const
{
    return bms_next_member(items_in(translated), list_length(block_.query->rtable)) < 0;
}

List *Pairing::conditions() const
{
    return castNode(List, in_query(as_node(summary_.block.conditions)));
}

JoinSet Pairing::extra_joins() const
{
    JoinSet joins = 0;
    for (size_t i = 0; i < partners_.size(); i++)
        if (partners_[i] == 0 && !summary_.block.items[i].is_outer)
            joins |= join_bit(summary_.tables[i].dimension);
    return joins;
}

} // namespace restock::rewrite
