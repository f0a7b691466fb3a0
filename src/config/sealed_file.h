/* A small file that only a passphrase opens. These calls block, for a noticeable time. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define PH_SEALED_MAX_BYTES (64 << 20)

/* In both, spaces around the passphrase do not count. PH_ERR_NOT_EMPTY if the file exists. */
int ph_sealed_file_create(const char *path, const char *passphrase, ph_bytes content, ph_error *error);
/* Appends to *content. PH_ERR_WRONG_PASSWORD also for damage, which cannot be told from it. */
int ph_sealed_file_read(const char *path, const char *passphrase, ph_buf *content, ph_error *error);
