#include "live/python/remote.h"

#include <string.h>
#include <sys/uio.h>

#include "base/array.h"
#include "base/table.h"

void remote_begin(struct remote_memory *memory, pid_t tid)
{
    memory->tid = tid;
    memory->round++;
}

static const uint8_t *page_at(struct remote_memory *memory, uint64_t address)
{
    const size_t slot = hash_number(address / REMOTE_PAGE_SIZE) % REMOTE_PAGES;
    if (memory->kept[slot].address == address && memory->kept[slot].round == memory->round)
        return memory->pages[slot];
    const struct iovec ours = {memory->pages[slot], REMOTE_PAGE_SIZE},
                       theirs = {(void *)(uintptr_t)address, REMOTE_PAGE_SIZE};
    const bool is_read = process_vm_readv(memory->tid, &ours, 1, &theirs, 1, 0) == REMOTE_PAGE_SIZE;
    memory->kept[slot].address = address;
    memory->kept[slot].round = is_read ? memory->round : 0;
    return is_read ? memory->pages[slot] : NULL;
}

bool remote_read(void *remote_memory, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const size_t offset = (size_t)((address + done) % REMOTE_PAGE_SIZE);
        const uint8_t *page = page_at(remote_memory, address + done - offset);
        if (!page)
            return false;
        part = MINIMUM(size - done, REMOTE_PAGE_SIZE - offset);
        memcpy((char *)to + done, page + offset, part);
    }
    return true;
}
