// A snapshot in a form that can be stored: it tells which entries of the log a refresh has
// accounted for.
#pragma once

#include "mview/change_log.h"

namespace restock {

class Horizon {
public:
    // The writes that the snapshot sees. Also starts logging this transaction's writes anew.
    static Horizon of(Snapshot snapshot);
    static Horizon from_datum(Datum stored);
    Datum to_datum() const;
    uint64 hash() const;

    // A refresh writes to the view after its snapshot. This marks the end of those writes.
    void end_own_writes();

    bool covers(const LoggedChange &change, bool to_view_itself) const;

private:
    enum Field { own_transaction, command, end_of_own_writes, xmax, first_running };
    std::span<int64> fields_;
};

} // namespace restock
