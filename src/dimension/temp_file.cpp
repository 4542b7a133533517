#include "dimension/temp_file.h"

namespace restock::dimension {
namespace {

constexpr size_t most_in_memory = size_t{16} * 1024;

} // namespace

TempFile::TempFile(Lasts lasts) : lasts_(lasts)
{
    if (lasts != Lasts::memory_context)
        return;
    // No resource owner closes such a file after an error.
    on_reset_ = {[](void *self) { static_cast<TempFile *>(self)->close(); }, this, nullptr};
    MemoryContextRegisterResetCallback(context_, &on_reset_);
}

void TempFile::write(const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (file_ == nullptr && size_ + size > most_in_memory) {
        in_context(context_, [&] { file_ = BufFileCreateTemp(lasts_ == Lasts::memory_context); });
        BufFileWrite(file_, start_.data(), size_);
    }
    if (file_ != nullptr) {
        BufFileWrite(file_, const_cast<void *>(bytes), size);
    } else {
        start_.resize(size_ + size);
        memcpy(start_.data() + size_, bytes, size);
    }
    position_ = size_ += size;
}

void TempFile::seek(uint64 position)
{
    if (file_ != nullptr && position != position_ &&
        BufFileSeek(file_, 0, static_cast<off_t>(position), SEEK_SET) != 0)
        elog(ERROR, "could not seek in a temporary file");
    position_ = position;
}

void TempFile::read(void *bytes, size_t size)
{
    if (position_ + size > size_ || (file_ != nullptr && BufFileRead(file_, bytes, size) != size))
        elog(ERROR, "unexpected end of a temporary file");
    if (file_ == nullptr)
        memcpy(bytes, start_.data() + position_, size);
    position_ += size;
}

void TempFile::close()
{
    size_ = position_ = 0;
    if (file_ != nullptr)
        BufFileClose(std::exchange(file_, nullptr));
}

} // namespace restock::dimension
