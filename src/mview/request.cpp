#include "mview/request.h"

namespace restock {

namespace {

bool is_wanted(const Survey &survey, const PartSurvey &part, const Request &request)
{
    if (OidIsValid(request.only_partition) && part.part.relid != request.only_partition)
        return false;
    if (request.is_for_publish() && !part.reads_pending)
        return false;
    // A prebuilt table gets a partition only when there are rows for it.
    if (part.is_new)
        return part.staleness == Staleness::stale || !survey.mview.prebuilt;
    if (request.parts == Request::Parts::reshaped)
        return part.lost_a_source || part.reads_pending;
    // An untracked part has a reason even while it is considered fresh.
    return part.staleness == Staleness::stale || request.parts == Request::Parts::all ||
           (request.action == Request::Action::compute && part.reason != nullptr);
}

} // namespace

void require_usable(const Survey &survey, const Request &request)
{
    const char *name = get_rel_name(survey.mview.table);
    if (survey.unusable != nullptr)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("materialized view \"%s\" is unusable: %s", name, survey.unusable));
    if (!OidIsValid(request.only_partition) ||
        std::ranges::any_of(survey.parts, [&](const PartSurvey &part) {
            return part.part.relid == request.only_partition;
        }))
        return;
    const char *partition = get_rel_name(request.only_partition);
    if (!with_ancestors(request.only_partition).contains(survey.mview.table))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a partition of materialized view \"%s\"", partition, name));
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("partition \"%s\" has no freshness of its own", partition),
            survey.layout.has_value()
                ? errdetail("Freshness is kept for the top-level partitions of \"%s\".", name)
                : errdetail("\"%s\" is refreshed as a whole: %s.", name, survey.why_no_layout));
}

Vector<PartSurvey *> choose_parts(const Survey &survey, const Request &request)
{
    Vector<PartSurvey *> chosen;
    bool changes_bounds = false;
    for (PartSurvey &part : survey.parts) {
        if (!is_wanted(survey, part, request))
            continue;
        chosen.push_back(&part);
        changes_bounds |= part.is_new || is_obsolete(survey, part);
    }
    // The default partition takes the keys that the others leave.
    for (PartSurvey &part : survey.parts)
        if (changes_bounds && request.action == Request::Action::compute && !part.is_new &&
            part.part.bound->is_default && !chosen.contains(&part))
            chosen.push_back(&part);
    return chosen;
}

bool is_obsolete(const Survey &survey, const PartSurvey &part)
{
    return survey.layout.has_value() && part.part.pieces.empty() && !part.part.bound->is_default &&
           !survey.mview.prebuilt && !survey.mview.keep_history;
}

} // namespace restock
