#include "mview/history.h"

#include "mview/own_table.h"
#include "pg/sql.h"
#include "pg/trees.h"
#include "pg/types.h"

extern "C" {
#include "parser/parse_utilcmd.h"
#include "parser/parser.h"
#include "utils/ruleutils.h"
}

namespace restock {
namespace {

PartitionBoundSpec *parse_bound(Oid table, const char *text)
{
    List *statements =
        raw_parser(psprintf("CREATE TABLE p PARTITION OF t %s", text), RAW_PARSE_DEFAULT);
    PartitionBoundSpec *bound =
        castNode(CreateStmt, linitial_node(RawStmt, statements)->stmt)->partbound;
    Relation rel = table_open(table, NoLock);
    with_pinned_settings(
        [&] { bound = transformPartitionBound(make_parsestate(nullptr), rel, bound); });
    table_close(rel, NoLock);
    return bound;
}

Datum parse_value(Oid type, const char *text)
{
    Oid function = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &function, &parameter);
    Datum value = 0;
    with_pinned_settings(
        [&] { value = OidInputFunctionCall(function, pstrdup(text), parameter, -1); });
    return value;
}

char *portable_text(const Const *value)
{
    char *text = nullptr;
    with_pinned_settings([&] { text = value_text(value->constvalue, value->consttype); });
    return text;
}

bool same_text(const char *a, const char *b)
{
    return a == nullptr || b == nullptr ? a == b : strcmp(a, b) == 0;
}

} // namespace

char *bound_text(PartitionBoundSpec *bound)
{
    char *text = nullptr;
    with_pinned_settings([&] { text = deparse_expression(as_node(bound), NIL, false, false); });
    return text;
}

History::History(const Survey &survey)
    : survey_(survey), layout_(*survey.layout), // NOLINT(bugprone-unchecked-optional-access)
      bucket_type_(get_atttype(survey.mview.table, survey.columns[layout_.mapping.columns[0]]))
{
    scan_own_rows(
        "mview_history", Int32GetDatum(survey.mview.id), InvalidSnapshot, [&](const OwnRow &row) {
            const std::optional<Datum> bucket = row.optional(2);
            entries_.push_back({TextDatumGetCString(row[1]),
                                bucket.has_value() ? TextDatumGetCString(*bucket) : nullptr});
        });

    // A default partition does not bring a retired period back to life; a partition for it does.
    Vector<Span> present;
    for (const Piece &piece : layout_.pieces) {
        for (const Span &keys : piece.keys)
            if (!piece.is_default)
                present.push_back(keys);
        for (const Span &image : piece.image)
            live_.push_back(image);
    }
    layout_.fact_keys.normalize(present);
    for (const Entry &entry : entries_)
        add_retired(entry, present);
    layout_.view_keys.normalize(retired_);
    layout_.view_keys.normalize(live_);
}

void History::add_retired(const Entry &entry, std::span<const Span> present)
{
    const PartitionBoundSpec *bound = parse_bound(survey_.definition.tables[0].relid, entry.bound);
    for (const Span &keys : layout_.fact_keys.spans_of(bound)) {
        for (const Span &gone : layout_.fact_keys.subtract(keys, present)) {
            if (layout_.mapping.kind != Mapping::Kind::calendar)
                retired_.push_back(layout_.image_of(gone, false));
            else if (entry.bucket == nullptr)
                retired_.push_back(layout_.view_keys.null());
            else
                retired_.push_back(
                    layout_.view_keys.point(parse_value(bucket_type_, entry.bucket)));
        }
    }
}

bool History::holds(TupleTableSlot *row) const
{
    if (retired_.empty() && !survey_.mview.prebuilt)
        return false;
    std::array<Datum, PARTITION_MAX_KEYS> values{};
    std::array<bool, PARTITION_MAX_KEYS> nulls{};
    for (size_t i = 0; i < layout_.mapping.columns.size(); i++)
        values[i] = slot_getattr(row, survey_.columns[layout_.mapping.columns[i]], &nulls[i]);
    const Span key = layout_.view_keys.point(values.data(), nulls.data());
    const auto is_in = [&](std::span<const Span> spans) {
        const auto [first, end] = layout_.view_keys.overlapping(key, spans);
        return first != end;
    };
    // A prebuilt table may come with rows that are older than any fact.
    return is_in(retired_) || (survey_.mview.prebuilt && !is_in(live_));
}

bool History::may_hold_some_of(const PartSurvey &part) const
{
    const bool prebuilt = survey_.mview.prebuilt;
    if (part.part.bound->is_default)
        return prebuilt || !retired_.empty();
    const Vector<Span> spans = layout_.view_keys.spans_of(part.part.bound);
    return std::ranges::any_of(spans, [&](const Span &keys) {
        const auto [first, end] = layout_.view_keys.overlapping(keys, retired_);
        return first != end || (prebuilt && !layout_.view_keys.subtract(keys, live_).empty());
    });
}

void History::remember(const Entry &entry)
{
    if (std::ranges::any_of(entries_, [&](const Entry &other) {
            return same_text(entry.bound, other.bound) && same_text(entry.bucket, other.bucket);
        }))
        return;
    entries_.push_back(entry);
    insert_own_row("mview_history",
                   {Int32GetDatum(survey_.mview.id), CStringGetTextDatum(entry.bound),
                    optional_text(entry.bucket)});
}

// A calendar can also take a live bucket away from a part.
bool History::holds_all_of(const PartSurvey &part) const
{
    return part.part.pieces.empty() && layout_.mapping.kind != Mapping::Kind::calendar;
}

void History::remember(const PartSurvey &part, const PendingChanges &pending)
{
    for (const size_t number : part.part.pieces) {
        const Piece &piece = layout_.pieces[number];
        const auto has_rows = [&](Oid leaf) { return pending.has_rows(leaf, survey_.snapshot); };
        if (piece.is_default || std::ranges::none_of(piece.leaves, has_rows))
            continue;
        const char *bound =
            bound_text(layout_.fact_keys.bound_of(layout_.fact_strategy, piece.keys, 0));
        if (layout_.mapping.kind != Mapping::Kind::calendar) {
            remember({bound, nullptr});
            continue;
        }
        for (const Span &bucket : piece.image)
            remember({bound, layout_.view_keys.is_null(bucket)
                                 ? nullptr
                                 : portable_text(bucket.low.first())});
    }
}

} // namespace restock
