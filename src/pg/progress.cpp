#include "pg/progress.h"

extern "C" {
#include "commands/progress.h"
#include "pgstat.h"
}

namespace restock::progress {
namespace {

// Index builds use the slots up to 16, and pg_stat_progress_copy those up to 5.
enum Field { checked_rows, rejected_rows, call_kind, phase_kind, steps_done, steps_total, fields };
constexpr std::array<int, fields> slots{
    PROGRESS_COPY_TUPLES_PROCESSED, PROGRESS_COPY_TUPLES_EXCLUDED, 7, 17, 18, 19};

std::array<int64, fields> values;
Oid relation = InvalidOid;
// An error skips end(), so a call counts as running only in the statement that began it.
TimestampTz statement = 0;

void report()
{
    if (statement != GetCurrentStatementStartTimestamp() || MyBEEntry == nullptr)
        return;
    // ANALYZE and every aborted subtransaction end the command.
    if (MyBEEntry->st_progress_command != PROGRESS_COMMAND_COPY)
        pgstat_progress_start_command(PROGRESS_COMMAND_COPY, relation);
    pgstat_progress_update_multi_param(fields, slots.data(), values.data());
}

} // namespace

void begin(Call call, Oid target)
{
    values = {};
    values[call_kind] = static_cast<int64>(call);
    relation = target;
    statement = GetCurrentStatementStartTimestamp();
    phase(Phase::waiting_for_locks);
}

void end()
{
    statement = 0;
    pgstat_progress_end_command();
}

void phase(Phase phase)
{
    values[phase_kind] = static_cast<int64>(phase);
    advance(0, 0);
}

void advance(uint64 done, uint64 total)
{
    values[steps_done] = static_cast<int64>(done);
    values[steps_total] = static_cast<int64>(total);
    report();
}

void rows(uint64 checked, uint64 rejected)
{
    values[checked_rows] = static_cast<int64>(checked);
    values[rejected_rows] = static_cast<int64>(rejected);
    report();
}

} // namespace restock::progress
