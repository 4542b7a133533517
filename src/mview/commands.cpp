// refresh_mview and consider_fresh
#include "mview/refresh.h"
#include "pg/function.h"
#include "pg/progress.h"

namespace restock {

RESTOCK_FUNCTION(refresh_mview)
{
    require_writable("restock.refresh_mview()");
    const bool complete = choice_arg(fcinfo, 1, {"auto", "complete"}) == 1;
    const Oid subject = PG_ARGISNULL(0) ? InvalidOid : relation_arg(fcinfo, 0);
    const Vector<Mview> owned = callers_mviews();
    Vector<Mview> wanted;
    if (OidIsValid(subject))
        wanted.push_back(callers_mview(subject));

    progress::begin(progress::Call::refresh_mview, subject);
    const Vector<Outcome> outcomes =
        run_refresh(in_dependency_order(OidIsValid(subject) ? wanted : owned, owned), subject,
                    {complete ? Request::Parts::all : Request::Parts::stale});
    progress::end();

    begin_result(fcinfo);
    for (const Outcome &outcome : outcomes) {
        const bool asked_for = !OidIsValid(subject) || outcome.mview == subject;
        if (!asked_for && outcome.partitions == 0)
            continue;
        const char *method = complete && asked_for     ? "complete"
                             : outcome.partitions == 0 ? "none"
                             : outcome.by_partition    ? "partition"
                                                       : "complete";
        return_row(fcinfo, {ObjectIdGetDatum(outcome.mview), CStringGetTextDatum(method),
                            Int32GetDatum(outcome.partitions), UInt64GetDatum(outcome.rows)});
    }
    return 0;
}

RESTOCK_FUNCTION(consider_fresh)
{
    require_writable("restock.consider_fresh()");
    const Mview mview = callers_mview(relation_arg(fcinfo, 0));
    const Oid partition = PG_ARGISNULL(1) ? InvalidOid : relation_arg(fcinfo, 1);
    const bool verify = bool_arg(fcinfo, 2);
    run_refresh({&mview, 1}, mview.table,
                {verify ? Request::Parts::all : Request::Parts::stale,
                 verify ? Request::Action::verify : Request::Action::trust,
                 partition == mview.table ? InvalidOid : partition});
    PG_RETURN_VOID();
}

} // namespace restock
