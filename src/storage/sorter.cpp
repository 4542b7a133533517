#include "storage/sorter.h"

#include "storage/batch.h"

namespace restock {
namespace {

// Sorting a run cannot be interrupted; this many entries take a fraction of a second.
constexpr size_t longest_run = size_t{1} << 23;
constexpr size_t merge_window_entries = 8192;

} // namespace

uint32 *SortScratch::at_least(size_t words)
{
    if (words > size_) {
        release();
        in_context(context_, [&] { words_ = allocate<uint32>(words); });
        size_ = words;
    }
    return words_;
}

void SortScratch::release()
{
    if (words_ != nullptr)
        pfree(std::exchange(words_, nullptr));
    size_ = 0;
}

Sorter::Sorter(core::EntryShape shape, size_t memory, SortScratch &scratch)
    : shape_(shape), limit_(std::clamp<size_t>(memory / sizeof(uint32) / shape.words,
                                               size_t{4} * batch_capacity, longest_run) *
                            shape.words),
      scratch_(&scratch), buffer_(allocate<uint32>(batch_capacity * shape.words)),
      allocated_(batch_capacity * shape.words)
{
}

void Sorter::make_room(size_t words)
{
    if (allocated_ < limit_) {
        allocated_ = std::min(limit_, allocated_ * 8);
        buffer_ = static_cast<uint32 *>(repalloc_huge(buffer_, allocated_ * sizeof(uint32)));
    }
    if (used_ + words > allocated_)
        spill();
}

std::span<const uint32> Sorter::sort_buffer()
{
    const size_t words = std::exchange(used_, 0);
    return {core::sort_entries(shape_, buffer_, scratch_->at_least(words), words / shape_.words),
            words};
}

void Sorter::spill()
{
    if (file_ == nullptr)
        in_context(context_, [&] { file_ = BufFileCreateTemp(false); });
    const std::span<const uint32> sorted = sort_buffer();
    BufFileWrite(file_, const_cast<uint32 *>(sorted.data()), sorted.size_bytes());
    const uint64 start = runs_.empty() ? 0 : runs_.back().end_word;
    runs_.push_back({{}, nullptr, start, start + sorted.size()});
}

bool Sorter::refill(Run &run)
{
    const size_t words = std::min<uint64>(window_, run.end_word - run.next_word);
    if (words == 0)
        return false;
    const size_t bytes = words * sizeof(uint32);
    const uint64 position = run.next_word * sizeof(uint32);
    if (BufFileSeekBlock(file_, static_cast<long>(position / BLCKSZ)) != 0 ||
        BufFileSeek(file_, 0, static_cast<off_t>(position % BLCKSZ), SEEK_CUR) != 0 ||
        BufFileRead(file_, run.window, bytes) != bytes)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
    run.next_word += words;
    run.cursor = {run.window, run.window + words};
    return true;
}

// The buffer becomes a window on each run, after one for the output.
void Sorter::start_merge()
{
    if (used_ > 0)
        spill();
    const size_t windows = runs_.size() + 1;
    window_ = std::clamp<size_t>(allocated_ / shape_.words / windows, 16, merge_window_entries) *
              shape_.words;
    buffer_ = static_cast<uint32 *>(repalloc_huge(buffer_, windows * window_ * sizeof(uint32)));
    for (size_t i = 0; i < runs_.size(); i++) {
        runs_[i].window = buffer_ + (i + 1) * window_;
        refill(runs_[i]);
        unfinished_.push_back(&runs_[i].cursor);
    }
}

std::span<const uint32> Sorter::next()
{
    CHECK_FOR_INTERRUPTS();
    if (file_ == nullptr)
        return sort_buffer();
    if (window_ == 0)
        start_merge();
    if (unfinished_.empty())
        return {};

    const size_t words = core::merge_entries(shape_.words, unfinished_, {buffer_, window_});
    for (core::RunCursor *&cursor : unfinished_) {
        if (cursor->next == cursor->end && !refill(*reinterpret_cast<Run *>(cursor))) {
            cursor = unfinished_.back();
            unfinished_.pop_back();
            break;
        }
    }
    return {buffer_, words};
}

void Sorter::close()
{
    if (file_ != nullptr)
        BufFileClose(file_);
    pfree(buffer_);
}

} // namespace restock
