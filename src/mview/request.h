// What a refresh is asked to do, and which parts of a view that concerns.
#pragma once

#include "mview/survey.h"

namespace restock {

struct Request {
    enum class Parts {
        stale,
        all,
        reshaped, // those that the view lacks, have lost a source, or read a pending change
        affected  // the stale ones that read a pending change; others may be refreshed meanwhile
    };
    enum class Action { compute, trust, verify };

    Parts parts;
    Action action = Action::compute;
    Oid only_partition = InvalidOid;
    bool is_first = false; // the one that creates the view

    bool is_for_publish() const { return parts == Parts::affected; }
};

// Raises an error if the view is unusable, or the request's partition is not one of its parts.
void require_usable(const Survey &survey, const Request &request);

Vector<PartSurvey *> choose_parts(const Survey &survey, const Request &request);

// Whether nothing feeds the part any more, and nothing asks to keep it.
bool is_obsolete(const Survey &survey, const PartSurvey &part);

} // namespace restock
