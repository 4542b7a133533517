#include "mview/change_log.h"

#include "mview/keys.h"
#include "mview/watches.h"
#include "pg/function.h"

extern "C" {
#include "utils/hsearch.h"
}

namespace restock {
namespace {

struct Note {
    Oid leaf;
    int32 mview_id; // 0 for every view that watches
    int32 tag;
};

struct NoteEntry {
    Note note;
    bool watched;
};

// What this transaction has logged, so that it need not log it again.
HTAB *notes = nullptr;
// Counts the times that the notes were forgotten. Each trigger's own memory lasts for one era.
uint64 era = 1;

// The last key logged: an UPDATE offers its old key and its new one, which are nearly always equal.
struct {
    uint64 era;
    Note note;
    int64 key;
} last_key;

bool has_refreshed = false; // in this transaction

void log_change(int32 mview_id, Oid leaf, int32 tag, std::optional<Datum> key)
{
    const auto writer = static_cast<int64>(U64FromFullTransactionId(GetTopFullTransactionId()));
    insert_own_row("mview_log",
                   {Int32GetDatum(mview_id), ObjectIdGetDatum(leaf), Int32GetDatum(tag), key,
                    Int64GetDatum(writer), Int64GetDatum(GetCurrentCommandId(true))});
}

// Any role may call the note functions, so they serve only one that could have written the table.
void require_writer(Oid leaf)
{
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, leaf);
    for (LOCKMODE mode = RowExclusiveLock; mode <= AccessExclusiveLock; mode++)
        if (LockHeldByMe(&tag, mode))
            return;
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("only a tracking trigger may note a change"));
}

// Returns whether the note's view watches the leaf. A note with a key is logged by the caller.
bool take_note(const Note &note, bool has_key)
{
    if (notes == nullptr) {
        HASHCTL layout{};
        layout.keysize = sizeof(Note);
        layout.entrysize = sizeof(NoteEntry);
        notes = hash_create("pg_restock notes", 16, &layout, HASH_ELEM | HASH_BLOBS);
    }
    if (const auto *known = static_cast<NoteEntry *>(hash_search(notes, &note, HASH_FIND, nullptr)))
        return known->watched;

    require_writer(note.leaf);
    bool watched = false;
    for_each_watch(note.leaf, [&](int32 mview_id, bool every_write) {
        if (note.mview_id == 0 ? !every_write : mview_id != note.mview_id)
            return;
        watched = true;
        if (!has_key)
            log_change(mview_id, note.leaf, note.tag, std::nullopt);
    });
    static_cast<NoteEntry *>(hash_search(notes, &note, HASH_ENTER, nullptr))->watched = watched;
    return watched;
}

struct LastNote {
    uint64 era;
    Oid leaf;
};

pg_noinline void note_another_leaf(FmgrInfo *call, const Note &note)
{
    // An UPDATE that moves a row reports the root as 0, besides a DELETE and an INSERT.
    if (!OidIsValid(note.leaf))
        return;
    take_note(note, false);
    if (call->fn_extra == nullptr)
        call->fn_extra = MemoryContextAlloc(call->fn_mcxt, sizeof(LastNote));
    *static_cast<LastNote *>(call->fn_extra) = {era, note.leaf};
}

// All that most rows cost.
inline Datum note_leaf(FmgrInfo *call, const Note &note)
{
    const auto *last = static_cast<const LastNote *>(call->fn_extra);
    if (unlikely(last == nullptr || last->leaf != note.leaf || last->era != era))
        note_another_leaf(call, note);
    return BoolGetDatum(false);
}

} // namespace

RESTOCK_FUNCTION(note_write)
{
    return note_leaf(fcinfo->flinfo, {PG_GETARG_OID(0), 0, any_write});
}

RESTOCK_FUNCTION(note_row)
{
    return note_leaf(fcinfo->flinfo, {PG_GETARG_OID(0), PG_GETARG_INT32(1), PG_GETARG_INT32(2)});
}

// The function is strict, and a key with a NULL joins nothing.
RESTOCK_FUNCTION(note_key)
{
    constexpr int first_key = 3;
    const Note note{PG_GETARG_OID(0), PG_GETARG_INT32(1), PG_GETARG_INT32(2)};
    if (!OidIsValid(note.leaf) || !take_note(note, true))
        PG_RETURN_BOOL(false);

    FmgrInfo *call = fcinfo->flinfo;
    if (call->fn_extra == nullptr)
        in_context(call->fn_mcxt, [&] {
            auto *numbering = make<KeyNumbering>();
            for (int i = first_key; i < PG_NARGS(); i++)
                numbering->add_column(get_fn_expr_argtype(call, i));
            call->fn_extra = numbering;
        });
    std::array<Datum, FUNC_MAX_ARGS> values; // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int i = first_key; i < PG_NARGS(); i++)
        values[i - first_key] = PG_GETARG_DATUM(i);
    const int64 key = static_cast<KeyNumbering *>(call->fn_extra)->number(values.data());

    if (last_key.era != era || last_key.key != key ||
        memcmp(&last_key.note, &note, sizeof(Note)) != 0) {
        log_change(note.mview_id, note.leaf, note.tag, Int64GetDatum(key));
        last_key = {era, note, key};
    }
    PG_RETURN_BOOL(false);
}

void log_writes_anew()
{
    if (notes != nullptr)
        hash_destroy(notes);
    notes = nullptr;
    era++;
}

void note_refresh()
{
    log_writes_anew();
    has_refreshed = true;
}

void start_change_log()
{
    RegisterXactCallback(
        [](XactEvent event, void *) {
            log_writes_anew();
            if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
                event == XACT_EVENT_PREPARE)
                has_refreshed = false;
        },
        nullptr);
    RegisterSubXactCallback(
        [](SubXactEvent event, SubTransactionId, SubTransactionId, void *) {
            if (event == SUBXACT_EVENT_ABORT_SUB)
                log_writes_anew();
        },
        nullptr);
}

void note_silent_write(Oid leaf)
{
    for_each_watch(
        leaf, [&](int32 mview_id, bool) { log_change(mview_id, leaf, any_write, std::nullopt); });
}

void note_truncate(Oid leaf)
{
    if (has_refreshed && OidIsValid(own_relation("mview_log")))
        note_silent_write(leaf);
}

LoggedChange LoggedChange::of(const OwnRow &row)
{
    LoggedChange change{DatumGetObjectId(row[1]), DatumGetInt32(row[2]), std::nullopt,
                        DatumGetInt64(row[4]), DatumGetInt64(row[5])};
    if (const std::optional<Datum> key = row.optional(3))
        change.key = DatumGetInt64(*key);
    return change;
}

void trim_change_log(int32 mview_id, Snapshot snapshot, std::optional<std::span<const Oid>> leaves)
{
    remove_own_rows("mview_log", Int32GetDatum(mview_id), snapshot, [&](const OwnRow &row) {
        return !leaves.has_value() ||
               std::find(leaves->begin(), leaves->end(), DatumGetObjectId(row[1])) != leaves->end();
    });
}

} // namespace restock
