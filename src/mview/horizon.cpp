#include "mview/horizon.h"

extern "C" {
#include "common/hashfn.h"
}

namespace restock {

namespace {

int64 with_epoch(TransactionId xid, FullTransactionId next)
{
    const auto behind = static_cast<uint32>(XidFromFullTransactionId(next) - xid);
    return static_cast<int64>(U64FromFullTransactionId(next) - behind);
}

} // namespace

Horizon Horizon::of(Snapshot snapshot)
{
    note_refresh();

    Horizon horizon;
    const size_t size = first_running + snapshot->xcnt;
    horizon.fields_ = {allocate<int64>(size), size};
    horizon.fields_[own_transaction] =
        static_cast<int64>(U64FromFullTransactionId(GetTopFullTransactionId()));
    horizon.fields_[command] = horizon.fields_[end_of_own_writes] = snapshot->curcid;
    const FullTransactionId next = ReadNextFullTransactionId();
    horizon.fields_[xmax] = with_epoch(snapshot->xmax, next);
    for (uint32 i = 0; i < snapshot->xcnt; i++)
        horizon.fields_[first_running + i] = with_epoch(snapshot->xip[i], next);
    return horizon;
}

Horizon Horizon::from_datum(Datum stored)
{
    Horizon horizon;
    horizon.fields_ = copy_int8_array(stored);
    return horizon;
}

Datum Horizon::to_datum() const
{
    return int8_array(fields_);
}

uint64 Horizon::hash() const
{
    uint64 hash = 0;
    for (const int64 field : fields_)
        hash = hash_combine64(hash, field);
    return hash;
}

void Horizon::end_own_writes()
{
    CommandCounterIncrement();
    log_writes_anew();
    fields_[end_of_own_writes] = GetCurrentCommandId(false);
}

bool Horizon::covers(const LoggedChange &change, bool to_view_itself) const
{
    if (change.writer == fields_[own_transaction])
        return change.command < fields_[to_view_itself ? end_of_own_writes : command];
    return change.writer < fields_[xmax] &&
           std::find(fields_.begin() + first_running, fields_.end(), change.writer) ==
               fields_.end();
}

} // namespace restock
