// mview_partitions and explain_mview
#include "mview/partials.h"
#include "pg/function.h"
#include "pg/types.h"

namespace restock {
namespace {

void worsen(PartSurvey &part, Staleness staleness, Oid underlying)
{
    staleness = std::min(staleness, Staleness::stale);
    if (staleness <= part.staleness)
        return;
    part.staleness = staleness;
    part.reason = psprintf("the underlying view \"%s\" is %s", get_rel_name(underlying),
                           staleness == Staleness::stale ? "stale" : "only considered fresh");
}

Survey *survey_with_underlying(const Mview &mview, std::span<const Mview> all);

// A part is no fresher than the parts of other views that it reads.
void inherit_staleness(Survey &survey, const Mview &underlying, std::span<const Mview> all)
{
    const Survey &lower = *survey_with_underlying(underlying, all);
    Staleness everywhere = lower.unusable != nullptr ? Staleness::stale : Staleness::fresh;
    for (const PartSurvey &below : lower.parts) {
        if (below.part.leaves.empty())
            everywhere = std::max(everywhere, below.staleness);
        for (PartSurvey &part : survey.parts)
            if (below.staleness > part.staleness &&
                std::ranges::any_of(part.sources, [&](const Source &source) {
                    return below.part.leaves.contains(source.leaf);
                }))
                worsen(part, below.staleness, underlying.table);
    }
    if (survey.parts.empty())
        survey.parts.push_back({}).is_new = true;
    for (PartSurvey &part : survey.parts)
        worsen(part, everywhere, underlying.table);
}

Survey *survey_with_underlying(const Mview &mview, std::span<const Mview> all)
{
    check_stack_depth();
    Survey *survey = nullptr;
    run_as_view_owner(mview, [&] { survey = survey_mview(mview, {}, GetActiveSnapshot()); });
    for (size_t i = 0; survey->unusable == nullptr && i < survey->definition.tables.size(); i++) {
        const Vector<Oid> lineage = with_ancestors(survey->definition.tables[i].relid);
        for (const Mview &other : all)
            if (lineage.contains(other.table))
                inherit_staleness(*survey, other, all);
    }
    return survey;
}

void return_status(FunctionCallInfo fcinfo, Oid partition, const PartSurvey &part)
{
    static constexpr std::array names{"fresh", "considered_fresh", "stale", "unusable"};
    return_row(fcinfo,
               {OidIsValid(partition) ? ResultValue(ObjectIdGetDatum(partition)) : std::nullopt,
                CStringGetTextDatum(names[static_cast<int>(part.staleness)]),
                optional_text(part.reason),
                part.refreshed_at.has_value() ? ResultValue(TimestampTzGetDatum(*part.refreshed_at))
                                              : std::nullopt});
}

void return_capability(FunctionCallInfo fcinfo, const char *name, bool possible, const char *reason)
{
    return_row(fcinfo,
               {CStringGetTextDatum(name), BoolGetDatum(possible), CStringGetTextDatum(reason)});
}

const char *describe(const Survey &survey, const Mapping &mapping)
{
    const char *column = get_attname(survey.mview.table, survey.columns[mapping.columns[0]], false);
    const char *fact = get_rel_name(survey.definition.tables[0].relid);
    if (mapping.kind == Mapping::Kind::key)
        return psprintf("the view is partitioned by the partition key of \"%s\"", fact);
    if (mapping.kind == Mapping::Kind::bucket)
        return psprintf("\"%s\" is a monotonic function of the partition key of \"%s\"", column,
                        fact);
    return psprintf("\"%s\" comes from \"%s\", which is joined on the partition key of \"%s\"",
                    column, get_rel_name(mapping.calendar), fact);
}

void explain_partitions(FunctionCallInfo fcinfo, const Survey &survey)
{
    const char *const capability = "partition_refresh";
    if (survey.layout.has_value())
        return_capability(fcinfo, capability, true, describe(survey, survey.layout->mapping));
    else if (!sums_up_partitions(survey.definition))
        return_capability(fcinfo, capability, false, survey.why_no_layout);
    else if (const char *obstacle = why_no_partials(survey))
        return_capability(fcinfo, capability, false,
                          psprintf("%s; no partial aggregates are kept, because %s",
                                   survey.why_no_layout, obstacle));
    else
        return_capability(
            fcinfo, capability, true,
            psprintf("%s; the view is merged from partial aggregates of each partition of \"%s\"",
                     survey.why_no_layout, get_rel_name(survey.definition.tables[0].relid)));
}

void explain(FunctionCallInfo fcinfo, const Survey &survey)
{
    if (survey.unusable != nullptr) {
        return_capability(fcinfo, "refresh", false, survey.unusable);
        return;
    }
    explain_partitions(fcinfo, survey);
    const char *untracked = survey.why_untracked({});
    for (const PartSurvey &part : survey.parts)
        if (untracked == nullptr && part.was_recorded)
            untracked = survey.why_untracked(part);
    return_capability(fcinfo, "change_tracking", untracked == nullptr,
                      untracked != nullptr ? untracked
                                           : "every change to the query's tables is seen");

    const Definition &definition = survey.definition;
    for (size_t i = 1; definition.has_fact && i < definition.tables.size(); i++) {
        const BaseTable &table = definition.tables[i];
        return_capability(
            fcinfo, "dimension_keys", table.parent >= 0,
            psprintf(table.parent >= 0
                         ? "a change to \"%s\" matters only where the changed row's key is used"
                         : "\"%s\" is not joined by plain equality, so a change to it matters "
                           "everywhere",
                     get_rel_name(table.relid)));
    }
}

} // namespace

RESTOCK_FUNCTION(mview_status)
{
    begin_result(fcinfo);
    const Oid table = DatumGetObjectId(required_arg(fcinfo, 0));
    // The caller's snapshot may list a view that has been dropped since.
    if (!relation_exists(table))
        return 0;
    require_owner(table);
    LockRelationOid(table, AccessShareLock);
    const Vector<Mview> all = all_mviews();
    const Mview *mview =
        std::ranges::find_if(all, [&](const Mview &other) { return other.table == table; });
    PartSurvey unusable{};
    unusable.staleness = Staleness::unusable;
    unusable.reason = "the view was dropped";
    if (mview == all.end()) {
        return_status(fcinfo, table, unusable);
        return 0;
    }

    const Survey *survey = survey_with_underlying(*mview, all);
    if (survey->unusable != nullptr) {
        unusable.reason = survey->unusable;
        return_status(fcinfo, table, unusable);
        return 0;
    }
    for (const PartSurvey &part : survey->parts) {
        for (const Oid leaf : part.part.leaves)
            return_status(fcinfo, leaf, part);
        if (part.part.leaves.empty() && part.staleness != Staleness::fresh)
            return_status(fcinfo, part.part.relid, part);
    }
    return 0;
}

RESTOCK_FUNCTION(explain_mview)
{
    const Mview mview = callers_mview(relation_arg(fcinfo, 0));
    run_as_view_owner(mview,
                      [&] { explain(fcinfo, *survey_mview(mview, {}, GetActiveSnapshot())); });
    return 0;
}

} // namespace restock
