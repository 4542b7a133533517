#include "mview/layout.h"

#include "pg/catalog.h"
#include "pg/trees.h"

namespace restock {
namespace {

bool divides_by_same_key(Relation parent, Relation child)
{
    PartitionKey outer = RelationGetPartitionKey(parent);
    PartitionKey inner = RelationGetPartitionKey(child);
    const auto is_simple_range = [](PartitionKey key) {
        return key->strategy == PARTITION_STRATEGY_RANGE && key->partnatts == 1 &&
               key->partattrs[0] != 0;
    };
    return is_simple_range(outer) && is_simple_range(inner) &&
           outer->partopfamily[0] == inner->partopfamily[0] &&
           outer->partcollation[0] == inner->partcollation[0] &&
           strcmp(get_attname(RelationGetRelid(parent), outer->partattrs[0], false),
                  get_attname(RelationGetRelid(child), inner->partattrs[0], false)) == 0;
}

bool suits(char strategy, const Mapping &mapping, char fact_strategy)
{
    return (strategy == PARTITION_STRATEGY_HASH) ==
           (mapping.kind == Mapping::Kind::key && fact_strategy == PARTITION_STRATEGY_HASH);
}

} // namespace

void Layout::note_modulus(const PartitionBoundSpec *bound)
{
    if (bound->strategy == PARTITION_STRATEGY_HASH)
        modulus_ = modulus_ == 0 || modulus_ == bound->modulus ? bound->modulus : -1;
}

void Layout::add_pieces(Relation table, const Span &within, const PendingChanges &pending)
{
    Vector<Span> taken;
    Oid default_child = InvalidOid;
    for (const Oid child : pending.children_of(RelationGetRelid(table))) {
        const PartitionBoundSpec *bound = pending.bound_of(child);
        if (bound == nullptr)
            continue;
        if (bound->is_default) {
            default_child = child;
            continue;
        }
        note_modulus(bound);
        Vector<Span> keys = fact_keys.spans_of(bound);
        if (bound->strategy == PARTITION_STRATEGY_RANGE) {
            if (fact_keys.compare(keys[0].low, within.low) < 0)
                keys[0].low = within.low;
            if (fact_keys.compare(keys[0].high, within.high) > 0)
                keys[0].high = within.high;
            if (fact_keys.compare(keys[0].low, keys[0].high) >= 0)
                continue;
        }
        for (const Span &span : keys)
            taken.push_back(span);

        Relation divided = get_rel_relkind(child) == RELKIND_PARTITIONED_TABLE
                               ? try_table_open(child, AccessShareLock)
                               : nullptr;
        if (divided != nullptr && divides_by_same_key(table, divided))
            add_pieces(divided, keys[0], pending);
        else
            pieces.push_back({child, false, keys, {}, pending.leaves_of(child)});
        if (divided != nullptr)
            table_close(divided, NoLock);
    }
    fact_keys.normalize(taken);
    if (OidIsValid(default_child))
        pieces.push_back({default_child,
                          true,
                          fact_keys.subtract(within, taken),
                          {},
                          pending.leaves_of(default_child)});
}

Span Layout::image_of(const Span &keys, bool whole) const
{
    if (mapping.kind == Mapping::Kind::key)
        return keys;
    // A NULL in a later column of the key sends any value of the first to the default partition.
    if (keys.high.after && list_length(keys.high.key) > 1)
        return view_keys.everything();
    if (fact_keys.is_null(keys))
        return view_keys.null();
    if (!mapping.bucket->keeps_order(keys))
        return view_keys.everything();
    Span image = mapping.bucket->image(keys, view_keys, whole);
    if (keys.high.after)
        image.high = view_keys.null().high;
    return image;
}

void Layout::read_calendar(const PendingChanges &pending, Snapshot snapshot)
{
    struct Owned {
        Span keys;
        size_t piece;
    };
    Vector<Owned> owned;
    for (size_t i = 0; i < pieces.size(); i++)
        for (const Span &keys : pieces[i].keys)
            owned.push_back({keys, i});
    std::sort(owned.begin(), owned.end(), [&](const Owned &a, const Owned &b) {
        return fact_keys.compare(a.keys.low, b.keys.low) < 0;
    });
    Vector<Span> spans;
    for (const Owned &entry : owned)
        spans.push_back(entry.keys);

    depends_on_rows = true;
    MemoryContext lasting = CurrentMemoryContext;
    scan_rows(pending.rows_of(mapping.calendar), snapshot, [&](TupleTableSlot *row) {
        bool is_null = false;
        const Datum key = slot_getattr(row, mapping.calendar_key, &is_null);
        if (is_null)
            return;
        const auto [found, end] = fact_keys.overlapping(fact_keys.point(key), spans);
        if (found == end)
            return;
        Vector<Span> &image = pieces[owned[found].piece].image;
        const Datum value = slot_getattr(row, mapping.calendar_column, &is_null);
        if (image.empty() ||
            view_keys.compare(view_keys.point(&value, &is_null).low, image.back().low) != 0)
            in_context(lasting, [&] { image.push_back(view_keys.point(&value, &is_null)); });
    });
}

size_t Layout::add_part(Oid relid, PartitionBoundSpec *bound)
{
    const size_t part = parts.size();
    parts.push_back({relid, bound, {}, {}});
    if (bound->is_default) {
        default_part_ = part;
        return part;
    }
    note_modulus(bound);
    for (const Span &span : view_keys.spans_of(bound)) {
        const size_t position = view_keys.overlapping(span, covered_).first;
        covered_.push_back(span);
        covered_by_.push_back(part);
        std::rotate(covered_.begin() + position, covered_.end() - 1, covered_.end());
        std::rotate(covered_by_.begin() + position, covered_by_.end() - 1, covered_by_.end());
    }
    return part;
}

void Layout::add_existing_parts(Oid view, const PendingChanges &pending)
{
    for (const Oid child : pending.children_of(view)) {
        if (PartitionBoundSpec *bound = bound_of_partition(child)) {
            const size_t part = add_part(child, bound);
            parts[part].leaves = pending.leaves_of(child);
        }
    }
}

void Layout::feed(size_t part, size_t piece)
{
    Vector<size_t> &feeding = parts[part].pieces;
    if (feeding.empty() || feeding.back() != piece)
        feeding.push_back(piece);
}

Vector<Span> Layout::uncovered(size_t piece, bool whole) const
{
    Vector<Span> gaps;
    const auto add = [&](const Span &image) {
        for (const Span &gap : view_keys.subtract(image, covered_))
            gaps.push_back(gap);
    };
    if (whole) {
        for (const Span &keys : pieces[piece].keys)
            add(image_of(keys, true));
    } else {
        for (const Span &image : pieces[piece].image)
            add(image);
    }
    return gaps;
}

// Returns false if some of the piece's image has no place in the view, and can be given none.
bool Layout::assign(size_t piece, bool may_add_parts)
{
    Vector<Span> gaps = uncovered(piece, false);
    if (!gaps.empty() && may_add_parts && !pieces[piece].is_default) {
        if (mapping.kind == Mapping::Kind::bucket && strategy == PARTITION_STRATEGY_RANGE)
            gaps = uncovered(piece, true);
        const bool can_bound = std::ranges::all_of(
            gaps, [&](const Span &gap) { return view_keys.can_bound(strategy, gap); });
        const size_t per_part = strategy == PARTITION_STRATEGY_LIST ? gaps.size() : 1;
        for (size_t i = 0; can_bound && i < gaps.size(); i += per_part)
            add_part(InvalidOid, view_keys.bound_of(strategy, {&gaps[i], per_part}, modulus_));
        gaps = uncovered(piece, false);
    }
    for (const Span &image : pieces[piece].image)
        for (auto [i, end] = view_keys.overlapping(image, covered_); i < end; i++)
            feed(covered_by_[i], piece);

    if (!gaps.empty() && !default_part_.has_value() && pieces[piece].is_default)
        add_part(InvalidOid, view_keys.bound_of(strategy, {}, 0));
    if (!gaps.empty() && default_part_.has_value())
        feed(*default_part_, piece);
    return gaps.empty() || default_part_.has_value();
}

// Returns false if the view's partitions cannot follow the fact's.
bool Layout::assign_pieces(bool prebuilt, const PendingChanges &pending, Snapshot snapshot)
{
    // A bucket that straddles a bound goes with the earlier piece. Defaults take what is left.
    std::sort(pieces.begin(), pieces.end(), [&](const Piece &a, const Piece &b) {
        if (a.is_default || b.is_default)
            return std::pair(a.is_default, a.relid) < std::pair(b.is_default, b.relid);
        return fact_keys.compare(a.keys[0].low, b.keys[0].low) < 0;
    });
    if (mapping.kind == Mapping::Kind::calendar)
        read_calendar(pending, snapshot);
    const bool may_add_parts = !prebuilt || !default_part_.has_value();
    for (size_t i = 0; i < pieces.size(); i++) {
        Piece &piece = pieces[i];
        // Such a piece would claim every key of the view, and as history would freeze them all.
        if (mapping.kind == Mapping::Kind::bucket && !piece.is_default &&
            !std::ranges::all_of(
                piece.keys, [&](const Span &keys) { return mapping.bucket->keeps_order(keys); }))
            return false;
        if (mapping.kind != Mapping::Kind::calendar)
            for (const Span &keys : piece.keys)
                piece.image.push_back(image_of(keys, false));
        view_keys.normalize(piece.image);
        const auto has_rows = [&](Oid leaf) { return pending.has_rows(leaf, snapshot); };
        if (assign(i, may_add_parts))
            continue;
        depends_on_rows = true;
        if (std::ranges::any_of(piece.leaves, has_rows))
            return false;
    }
    return true;
}

std::optional<Layout> Layout::of(const Definition &definition, const Mapping &mapping, Oid view,
                                 bool prebuilt, const PendingChanges &pending, Snapshot snapshot)
{
    Layout layout{};
    layout.mapping = mapping;
    Relation fact = table_open(definition.tables[0].relid, NoLock);
    layout.fact_strategy = RelationGetPartitionKey(fact)->strategy;
    layout.view_keys = layout.fact_keys = KeySpace(RelationGetPartitionKey(fact));
    layout.add_pieces(fact, layout.fact_keys.everything(), pending);
    table_close(fact, NoLock);
    if (mapping.kind != Mapping::Kind::key) {
        Node *column = as_node(output_columns(definition.query)[mapping.columns[0]]->expr);
        layout.view_keys = KeySpace(exprType(column), exprCollation(column));
    }

    layout.strategy = layout.fact_strategy;
    if (mapping.kind == Mapping::Kind::calendar)
        layout.strategy = PARTITION_STRATEGY_LIST;
    if (OidIsValid(view)) {
        Relation rel = table_open(view, NoLock);
        layout.strategy = RelationGetPartitionKey(rel)->strategy;
        table_close(rel, NoLock);
        if (!suits(layout.strategy, mapping, layout.fact_strategy))
            return std::nullopt;
        layout.add_existing_parts(view, pending);
    }
    if (layout.modulus_ < 0 || !layout.assign_pieces(prebuilt, pending, snapshot))
        return std::nullopt;
    return layout;
}

} // namespace restock
