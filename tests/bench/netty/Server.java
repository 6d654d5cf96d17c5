import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.*;
import io.netty.channel.*;
import io.netty.channel.epoll.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.*;
import io.netty.handler.codec.http.*;
import io.netty.handler.codec.http.websocketx.*;
import io.netty.handler.codec.string.*;
import io.netty.util.*;
import java.net.InetSocketAddress;
import java.util.Date;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Netty 4.1 and 4.2 peer. Always: void promises and one flush per read batch. Tuned: replies of a batch
 * are encoded into one buffer. With PEER_STOCK set: Netty's own encoders, a buffer or two per message.
 */
public final class Server {
    static final boolean STOCK = System.getenv("PEER_STOCK") != null;
    static final int MAX_FRAME = 1 << 20;

    static class Echo extends ChannelInboundHandlerAdapter {
        @Override public void channelRead(ChannelHandlerContext ctx, Object msg) { ctx.write(msg, ctx.voidPromise()); }
        @Override public void channelReadComplete(ChannelHandlerContext ctx) { ctx.flush(); }
        @Override public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) { cause.printStackTrace(); ctx.close(); }
    }

    /** Encodes frames (ByteBuf) or lines (String) into one buffer until the flush. Void promises only. */
    static final class BatchEncoder extends ChannelOutboundHandlerAdapter {
        private ByteBuf batch;

        @Override public void write(ChannelHandlerContext ctx, Object msg, ChannelPromise promise) {
            if (batch == null) batch = ctx.alloc().ioBuffer(16384);
            if (msg instanceof ByteBuf frame) {
                batch.writeInt(frame.readableBytes()).writeBytes(frame);
                frame.release();
            } else {
                batch.writeBytes(((String) msg).getBytes(CharsetUtil.UTF_8)).writeByte('\n');
            }
        }

        @Override public void flush(ChannelHandlerContext ctx) {
            ByteBuf full = batch;
            batch = null;
            if (full != null) ctx.writeAndFlush(full, ctx.voidPromise());
        }
    }

    static final class Plaintext extends Echo {
        static final ByteBuf BODY = Unpooled.unreleasableBuffer(Unpooled.directBuffer(13).writeBytes("Hello, World!".getBytes()));
        static final AsciiString NAME = AsciiString.cached("bench"), LENGTH = AsciiString.cached("13");
        static AsciiString date;

        @Override public void channelRead(ChannelHandlerContext ctx, Object msg) {
            if (msg != LastHttpContent.EMPTY_LAST_CONTENT && msg instanceof HttpRequest request) {
                var status = request.uri().equals("/plaintext") ? HttpResponseStatus.OK : HttpResponseStatus.NOT_FOUND;
                var headers = new DefaultHttpHeaders(false)
                        .add(HttpHeaderNames.SERVER, NAME).add(HttpHeaderNames.DATE, date)
                        .add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.TEXT_PLAIN).add(HttpHeaderNames.CONTENT_LENGTH, LENGTH);
                ctx.write(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, BODY.duplicate(), headers, EmptyHttpHeaders.INSTANCE), ctx.voidPromise());
            } else if (msg instanceof HttpContent content) {
                content.release();
            }
        }
    }

    /** Gathers the small buffers that Netty's WebSocket encoder makes into one until the flush. */
    static final class Gather extends ChannelOutboundHandlerAdapter {
        private ByteBuf batch;

        @Override public void write(ChannelHandlerContext ctx, Object msg, ChannelPromise promise) {
            if (promise.isVoid() && msg instanceof ByteBuf part && part.readableBytes() <= 4096) {
                if (batch == null) batch = ctx.alloc().ioBuffer(16384);
                batch.writeBytes(part);
                part.release();
            } else {
                pass(ctx);
                ctx.write(msg, promise);
            }
        }

        @Override public void flush(ChannelHandlerContext ctx) {
            pass(ctx);
            ctx.flush();
        }

        private void pass(ChannelHandlerContext ctx) {
            ByteBuf full = batch;
            batch = null;
            if (full != null) ctx.write(full, ctx.voidPromise());
        }
    }

    static void build(String mode, ChannelPipeline p) {
        switch (mode) {
            case "echo" -> p.addLast(new Echo());
            case "frames" -> p.addLast(new LengthFieldBasedFrameDecoder(MAX_FRAME, 0, 4, 0, 4),
                    STOCK ? new LengthFieldPrepender(4) : new BatchEncoder(), new Echo());
            case "lines" -> p.addLast(new LineBasedFrameDecoder(MAX_FRAME), new StringDecoder(CharsetUtil.UTF_8),
                    STOCK ? new LineEncoder(LineSeparator.UNIX, CharsetUtil.UTF_8) : new BatchEncoder(), new Echo());
            case "http" -> p.addLast(new HttpRequestDecoder(4096, 8192, 8192, false), new HttpResponseEncoder(), new Plaintext());
            case "ws" -> {
                if (!STOCK) p.addLast(new Gather());
                p.addLast(new HttpServerCodec(), new HttpObjectAggregator(8192),
                        new WebSocketServerProtocolHandler("/ws", null, false, 16 * MAX_FRAME), new Echo());
            }
            default -> throw new IllegalArgumentException("unknown mode " + mode);
        }
    }

    static EventLoopGroup group() {
        return Epoll.isAvailable() ? new EpollEventLoopGroup(1) : new NioEventLoopGroup(1);
    }

    public static void main(String[] argv) throws Exception {
        List<String> args = List.of(argv);
        String[] listen = args.get(args.indexOf("--listen") + 1).split(":");
        if (!listen[0].equals("127.0.0.1") || !args.get(args.indexOf("--workers") + 1).equals("1")) {
            throw new IllegalArgumentException("usage: <mode> --listen 127.0.0.1:0 --workers 1");
        }
        ServerBootstrap bootstrap = new ServerBootstrap().group(group())
                .channel(Epoll.isAvailable() ? EpollServerSocketChannel.class : NioServerSocketChannel.class);
        bootstrap.config().group().scheduleAtFixedRate(() -> Plaintext.date = new AsciiString(DateFormatter.format(new Date())), 0, 1, TimeUnit.SECONDS);
        Channel server = bootstrap
                .option(ChannelOption.SO_BACKLOG, 4096)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override protected void initChannel(Channel channel) { build(argv[0], channel.pipeline()); }
                })
                .bind(listen[0], Integer.parseInt(listen[1])).sync().channel();
        System.out.println("using " + server.getClass().getSimpleName() + ", " + server.alloc().getClass().getSimpleName());
        System.out.println("listening on 127.0.0.1:" + ((InetSocketAddress) server.localAddress()).getPort());
    }
}
