package io.limiter.web.servlet;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Runs a task just before a client could see that the response is complete. A client that is told the length, or whose
 * stream is closed, need not wait for the filters to return, and its next request would overtake the return of its permits.
 */
final class EndingResponse extends HttpServletResponseWrapper {

    private final Runnable onEnd;
    private long length = -1;
    private long written;
    private @Nullable ServletOutputStream body;

    /** The task may run more than once. */
    EndingResponse(HttpServletResponse response, Runnable onEnd) {
        super(response);
        this.onEnd = onEnd;
    }

    @Override
    public void setContentLength(int bytes) {
        setContentLengthLong(bytes);
    }

    @Override
    public void setContentLengthLong(long bytes) {
        length = bytes;
        super.setContentLengthLong(bytes);
    }

    @Override
    public void setHeader(String name, @Nullable String value) {
        noteLength(name, value);
        super.setHeader(name, value);
    }

    @Override
    public void addHeader(String name, @Nullable String value) {
        noteLength(name, value);
        super.addHeader(name, value);
    }

    @Override
    public void reset() {
        super.reset();
        length = -1;
        written = 0;
        body = null;
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        written = 0;
    }

    @Override
    public void flushBuffer() throws IOException {
        endIfEmpty();
        super.flushBuffer();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        if (body == null) {
            body = new Body(super.getOutputStream());
        }
        return body;
    }

    private void noteLength(String name, @Nullable String value) {
        if (HttpHeaders.CONTENT_LENGTH.equalsIgnoreCase(name)) {
            length = value != null && value.matches("\\d{1,18}") ? Long.parseLong(value) : -1;
        }
    }

    private void endIfEmpty() {
        if (length == 0 || getStatus() == SC_NO_CONTENT || getStatus() == SC_NOT_MODIFIED) {
            onEnd.run();
        }
    }

    private final class Body extends ServletOutputStream {

        private final ServletOutputStream out;
        private boolean blocking = true;

        Body(ServletOutputStream out) {
            this.out = out;
        }

        @Override
        public void write(int one) throws IOException {
            if (++written == length) {
                onEnd.run();
            }
            out.write(one);
        }

        // A slow client holds its permits until the last byte. Without blocking, a write cannot be made two.
        @Override
        public void write(byte[] bytes, int offset, int count) throws IOException {
            if (blocking && count > 0 && written + count == length) {
                out.write(bytes, offset, count - 1);
                written += count - 1;
                write(bytes[offset + count - 1]);
            } else {
                out.write(bytes, offset, count);
                written += count;
            }
        }

        @Override
        public void flush() throws IOException {
            endIfEmpty();
            out.flush();
        }

        @Override
        public void close() throws IOException {
            onEnd.run();
            out.close();
        }

        @Override
        public boolean isReady() {
            return out.isReady();
        }

        @Override
        public void setWriteListener(WriteListener listener) {
            blocking = false;
            out.setWriteListener(listener);
        }
    }
}
