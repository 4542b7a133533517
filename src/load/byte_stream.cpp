#include "load/byte_stream.h"

#include "pg/progress.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// For fields of Port, which we never touch, libpq.h would need these libraries' headers.
#undef ENABLE_GSS
#undef USE_OPENSSL

extern "C" {
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "tcop/tcopprot.h"
#include "utils/portal.h"
}

namespace restock {
namespace {

// Its memory context owns the descriptor. A transient file would be closed under a cursor that had
// opened it within a savepoint.
class ServerFile final : public ByteStream {
public:
    explicit ServerFile(const char *path) : path_(path)
    {
        MemoryContextRegisterResetCallback(CurrentMemoryContext, &release_);
        if (AcquireExternalFD()) {
            file_ = BasicOpenFile(path, O_RDONLY | O_CLOEXEC);
            if (file_ < 0)
                ReleaseExternalFD();
        }
        struct stat status{};
        if (file_ < 0 || fstat(file_, &status) != 0)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not open file \"%s\" for reading: %m", path),
                    errhint("The server reads this file. For one on the client's machine, use the "
                            "program \"restock\"."));
        size_ = status.st_size;
    }

    size_t read(char *buffer, size_t size) override
    {
        size_t filled = 0;
        while (filled < size) {
            CHECK_FOR_INTERRUPTS();
            pgstat_report_wait_start(WAIT_EVENT_COPY_FILE_READ);
            const ssize_t got = ::read(file_, buffer + filled, size - filled);
            pgstat_report_wait_end();
            if (got == 0)
                break;
            if (got > 0)
                filled += got;
            else if (errno != EINTR)
                ereport(ERROR, errcode_for_file_access(),
                        errmsg("could not read file \"%s\": %m", path_));
        }
        progress::advance(done_ += filled, size_);
        return filled;
    }

    uint64 least_size() const override { return size_; }

    void close() override
    {
        if (file_ < 0)
            return;
        ::close(std::exchange(file_, -1));
        ReleaseExternalFD();
    }

private:
    const char *path_;
    int file_ = -1;
    MemoryContextCallback release_{[](void *self) { static_cast<ServerFile *>(self)->close(); },
                                   this, nullptr};
    uint64 size_ = 0;
    uint64 done_ = 0;
};

class MemoryStream final : public ByteStream {
public:
    explicit MemoryStream(std::string_view content) : rest_(content) {}

    size_t read(char *buffer, size_t size) override
    {
        size = rest_.copy(buffer, size);
        rest_.remove_prefix(size);
        return size;
    }

private:
    std::string_view rest_;
};

// The server's side of the COPY FROM STDIN protocol. After an error, the main loop ignores whatever
// the client still sends.
class ClientFile final : public ByteStream {
public:
    ClientFile()
    {
        // A client that has been told of the result's columns cannot switch to copying. A utility
        // statement, such as FETCH, tells it only afterwards.
        Portal portal = GetPortalByName("");
        if (whereToSendOutput != DestRemote || portal == nullptr ||
            portal->status != PORTAL_ACTIVE || portal->strategy != PORTAL_UTIL_SELECT)
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("this statement cannot read a file from the client"),
                    errhint("Use the program \"restock\", or DECLARE a cursor for the call and "
                            "FETCH from it."));
        initStringInfo(&message_);
        StringInfoData request;
        pq_beginmessage(&request, 'G');
        pq_sendbyte(&request, 1); // binary, so that psql does not look for an end marker
        pq_sendint16(&request, 0);
        pq_endmessage(&request);
        pq_flush();
    }

    size_t read(char *buffer, size_t size) override
    {
        size_t filled = 0;
        while (filled < size && (message_.cursor < message_.len || receive())) {
            const size_t part = std::min<size_t>(size - filled, message_.len - message_.cursor);
            pq_copymsgbytes(&message_, buffer + filled, static_cast<int>(part));
            filled += part;
        }
        return filled;
    }

    void close() override
    {
        while (receive())
            continue;
    }

private:
    bool receive()
    {
        while (!ended_) {
            CHECK_FOR_INTERRUPTS();
            // A cancel within a message would lose our place in the protocol.
            HOLD_CANCEL_INTERRUPTS();
            pq_startmsgread();
            const int type = pq_getbyte();
            if (type == EOF || pq_getmessage(&message_, PQ_LARGE_MESSAGE_LIMIT) != 0)
                ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
                        errmsg("the client went away while it was sending a file"));
            RESUME_CANCEL_INTERRUPTS();

            if (type == 'd')
                return true;
            if (type == 'f')
                ereport(
                    ERROR, errcode(ERRCODE_QUERY_CANCELED),
                    errmsg("the client could not send its file: %s", pq_getmsgstring(&message_)));
            if (type != 'c' && type != 'H' && type != 'S')
                ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
                        errmsg("unexpected message type 0x%02X within the client's file", type));
            ended_ = type == 'c';
            resetStringInfo(&message_);
        }
        return false;
    }

    StringInfoData message_{};
    bool ended_ = false;
};

} // namespace

ByteStream *open_server_file(const char *path)
{
    return make<ServerFile>(path);
}

ByteStream *open_memory(std::string_view content)
{
    return make<MemoryStream>(content);
}

ByteStream *open_client_file()
{
    return make<ClientFile>();
}

Recording::Recording(ByteStream &stream) : stream_(&stream), file_(BufFileCreateTemp(false)) {}

size_t Recording::read(char *buffer, size_t size)
{
    const size_t replayed = BufFileRead(file_, buffer, size);
    if (replayed == size || ended_)
        return replayed;
    const size_t fresh = stream_->read(buffer + replayed, size - replayed);
    BufFileWrite(file_, buffer + replayed, fresh);
    ended_ = replayed + fresh < size;
    if (ended_)
        stream_->close();
    return replayed + fresh;
}

void Recording::rewind()
{
    if (BufFileSeek(file_, 0, 0, SEEK_SET) != 0)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
}

void Recording::close()
{
    if (!ended_)
        stream_->close();
    BufFileClose(file_);
}

} // namespace restock
