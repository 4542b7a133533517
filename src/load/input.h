// The bytes of a load's files, decompressed, through a window that does not grow with the file.
#pragma once

#include "load/byte_stream.h"
#include "load/encoding.h"

namespace restock {

struct InputFile {
    enum class Place {
        server,  // needs pg_read_server_files
        granted, // on the server, and named by someone who had that role
        client,  // the next file that the client streams; the name is only a label
        memory,
    };

    Place place;
    const char *name;
    std::string_view content = {}; // for Place::memory
    bool has_lines = true; // as against records of a fixed size, or with a terminator of their own
};

// Raises 42501 if the caller may not read one of them.
void require_readable(std::span<const InputFile> files);

class Input {
public:
    // Calls require_readable(). With `rereads`, the bytes are kept in temporary files.
    Input(std::span<const InputFile> files, const Encoding &encoding, bool rereads = false);

    const Encoding &encoding() const { return encoding_; }
    const char *file_name(int file) const { return files_[file].name; }

    // The file being read, or -1 before the first.
    int file() const { return file_; }
    bool next_file();

    // The bytes not consumed yet, less a byte order mark and a final Ctrl-Z. They are followed by
    // core::read_padding.
    std::string_view window() const { return {buffer_ + start_, end_ - start_}; }
    bool ends_file() const { return ends_file_; }
    void consume(size_t size) { start_ += size; }

    // A guess at the lines of the file being read, or 0.
    uint64 expected_lines() const;

    // Moves the window and adds to it. Raises 54000 if it is larger than any record may be.
    void extend();

    // Back to before the first file.
    void rewind();
    void close();

private:
    void open_file();
    void close_file();
    void read_signature();

    std::span<const InputFile> files_;
    Encoding encoding_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<Recording *> recordings_; // empty unless it rereads

    int file_ = -1;
    ByteStream *stream_ = nullptr;
    size_t capacity_;
    char *buffer_;
    size_t start_ = 0;
    size_t end_ = 0;
    bool ends_file_ = true;
};

} // namespace restock
