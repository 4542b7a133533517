#include "window/tablespace_move.h"

extern "C" {
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/storage_xlog.h"
#include "commands/tablecmds.h"
#include "storage/smgr.h"
}

namespace restock {
namespace {

// Through the buffers, since readers still prune pages and set hints. Each such change is confined
// to one page, so any mix of earlier and later pages is sound.
void copy_fork(Relation from, compat::FileLocator to, ForkNumber fork)
{
    const bool durable = RelationIsPermanent(from) || fork == INIT_FORKNUM;
    const auto file = [&] { return smgropen(to, from->rd_backend); };
    if (fork != MAIN_FORKNUM) {
        smgrcreate(file(), fork, false);
        if (durable)
            log_smgrcreate(&to, fork);
    }
    BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
    PGAlignedBlock page;
    const BlockNumber blocks = smgrnblocks(RelationGetSmgr(from), fork);
    for (BlockNumber block = 0; block < blocks; block++) {
        CHECK_FOR_INTERRUPTS();
        const Buffer buffer = ReadBufferExtended(from, fork, block, RBM_NORMAL, strategy);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        memcpy(page.data, BufferGetPage(buffer), BLCKSZ);
        UnlockReleaseBuffer(buffer);
        if (durable && (XLogIsNeeded() || fork == INIT_FORKNUM))
            log_newpage(&to, fork, block, page.data, false);
        PageSetChecksumInplace(page.data, block);
        smgrextend(file(), fork, block, page.data, true);
    }
    FreeAccessStrategy(strategy);
    // A checkpoint during the copy knew nothing of these writes.
    if (durable)
        smgrimmedsync(file(), fork);
}

} // namespace

TablespaceMove::TablespaceMove(std::span<const Oid> tables, Oid tablespace, LockBudget &locks)
    : tablespace_(tablespace), locks_(&locks)
{
    for (const Oid table : tables)
        copy(table);
}

void TablespaceMove::copy(Oid relid)
{
    // This keeps vacuum off a TOAST table too.
    Relation rel = locks_->open(relid, ShareUpdateExclusiveLock);
    if (RELKIND_HAS_STORAGE(rel->rd_rel->relkind) &&
        CheckRelationTableSpaceMove(rel, tablespace_)) {
        const compat::FileLocator file = compat::create_file_for(rel, tablespace_);
        for (const ForkNumber fork :
             {MAIN_FORKNUM, FSM_FORKNUM, VISIBILITYMAP_FORKNUM, INIT_FORKNUM})
            if (smgrexists(RelationGetSmgr(rel), fork))
                copy_fork(rel, file, fork);
        copies_.push_back({relid, compat::file_number(file)});
    }
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        copy(rel->rd_rel->reltoastrelid);
    if (rel->rd_rel->relhasindex)
        for (const Oid index : each_oid(RelationGetIndexList(rel)))
            copy(index);
    relation_close(rel, NoLock);
}

void TablespaceMove::finish()
{
    Vector<Oid> relations;
    for (const Copy &copy : copies_)
        relations.push_back(copy.relid);
    locks_->lock_exclusively(relations);
    for (const Copy &copy : copies_) {
        Relation rel = relation_open(copy.relid, NoLock);
        CheckTableNotInUse(rel, "ARCHIVE");
        RelationDropStorage(rel);
        SetRelationTableSpace(rel, tablespace_, copy.file);
        RelationAssumeNewRelfilenode(rel);
        relation_close(rel, NoLock);
        CommandCounterIncrement();
    }
}

} // namespace restock
